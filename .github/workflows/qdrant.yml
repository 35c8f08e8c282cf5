name: Store contract on a real Qdrant

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  contract:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        qdrant: [v1.17.0, v1.19.0]  # the oldest that is supported, and that of docker-compose.yml
    services:
      qdrant:
        image: qdrant/qdrant:${{ matrix.qdrant }}
        ports: ["6333:6333"]
        options: --health-cmd "bash -c ':> /dev/tcp/127.0.0.1/6333'" --health-interval 2s --health-retries 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: pip install -c constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch torchvision
      - run: pip install -c constraints.txt --editable '.[dev]'
      - run: pytest tests/store
        env:
          QDRANT_URL: http://127.0.0.1:6333
