# Qdrant, the search service and the ingestion worker. docs/deploy.md explains the steps.
name: steerable-search

x-steer: &steer
  build: .
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  depends_on:
    qdrant:
      condition: service_healthy

x-store: &store
  STEER_STORE: http://qdrant:6333
  QDRANT_API_KEY: &qdrant-key ${QDRANT_API_KEY:?set it in .env, as docs/deploy.md shows}

services:
  qdrant:
    image: qdrant/qdrant:v1.19.0
    restart: unless-stopped
    # No port is published: only the other two services reach it.
    environment:
      QDRANT__SERVICE__API_KEY: *qdrant-key
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage
    healthcheck:
      test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/6333"]  # the image has no curl
      interval: 5s
      start_period: 5m

  service:
    <<: *steer
    command: [serve, --host, 0.0.0.0, --feed-folder, /feeds]
    environment:
      <<: *store
      STEER_API_KEY: ${STEER_API_KEY:?set it in .env, as docs/deploy.md shows}
      STEER_ADMIN_KEY: ${STEER_ADMIN_KEY:?set it in .env, as docs/deploy.md shows}
      STEER_PUBLIC_FIELDS: ${STEER_PUBLIC_FIELDS:-}
      STEER_SERVER_NAMES: ${STEER_SERVER_NAMES:-}
      STEER_ALLOW_HOSTS: ${STEER_ALLOW_HOSTS:-}
    ports:
      - ${STEER_PUBLISH:-127.0.0.1:8000}:8000
    volumes:
      - models:/cache
      - ${STEER_FEEDS:-./feeds}:/feeds:ro
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8000/readyz", timeout=9)
      interval: 15s
      timeout: 10s
      start_period: 10m  # it is ready once the worker has made the catalog

  worker:
    <<: *steer
    command: [ingest, "${STEER_FEED:-/feeds/products.csv}", --every, "${STEER_EVERY:-1h}"]
    environment: *store
    volumes:
      - models:/cache
      - rejects:/data
      - ${STEER_FEEDS:-./feeds}:/feeds:ro
    healthcheck:
      test: [CMD, steer, info]
      interval: 1m
      timeout: 30s
      start_period: 10m

volumes:
  qdrant:
  models:
  rejects:
