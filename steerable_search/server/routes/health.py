"""What a load balancer asks. These routes take no key."""

from fastapi import APIRouter
from pydantic import BaseModel

from steerable_search.errors import StoreError, StoreUnavailableError
from steerable_search.server.routes.common import TheService

router = APIRouter(tags=["health"])


class Status(BaseModel):
    status: str


@router.get("/healthz")
async def health() -> Status:
    """The process is alive, whatever the state of Qdrant."""
    return Status(status="ok")


@router.get("/readyz")
def readiness(service: TheService) -> Status:
    """The store answers and has the catalog. Otherwise 503."""
    try:
        service.live()
    except StoreError:  # its message has the store's address
        raise StoreUnavailableError(
            "Qdrant does not answer, or has no catalog yet. /info names the cause."
        ) from None
    return Status(status="ready")
