FROM python:3.12-slim-bookworm

# The CPU build of torch is far smaller. For a GPU, pass https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
# That index may lack the locked versions of torch's dependencies, which the next step installs.
RUN --mount=type=bind,source=constraints.txt,target=/constraints.txt \
    pip install --no-cache-dir -c /constraints.txt --no-deps --index-url "$TORCH_INDEX" torch torchvision

RUN --mount=type=bind,target=/source pip install --no-cache-dir -c /source/constraints.txt /source

# A new named volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home steer && install -d -o steer -g steer /cache /data
USER 10001
WORKDIR /data
ENV HF_HOME=/cache/huggingface STEER_CACHE=/cache/steer PYTHONUNBUFFERED=1

EXPOSE 8000
ENTRYPOINT ["steer"]
CMD ["serve", "--host", "0.0.0.0"]
