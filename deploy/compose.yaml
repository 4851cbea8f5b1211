# Not run: this file was written on a machine without Docker. It mirrors cluster.py, which is tested.
#
#   docker compose --env-file .env -f deploy/compose.yaml up --build

x-aegra: &aegra
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  environment:
    DATABASE_URL: postgresql://postgres:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres:5432/postgres
    REDIS_URL: redis://redis:6379/0
    REDIS_BROKER_ENABLED: "true"
    AEGRA_CHECKPOINT_DURABILITY: sync
    REACT_SERVER_TOKENS: ${REACT_SERVER_TOKENS:?set REACT_SERVER_TOKENS to user:token}
    REACT_SECRET_KEY: ${REACT_SECRET_KEY:?set REACT_SECRET_KEY to a long random text}
    REACT_MODEL: ${REACT_MODEL:?set REACT_MODEL}
    REACT_BASE_URL: ${REACT_BASE_URL:-}
    REACT_API_KEY: ${REACT_API_KEY:-}
  volumes:
    - ${REACT_WORKSPACE:?set REACT_WORKSPACE to an absolute path}:/workspace:ro
  healthcheck:
    test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/live')"]
    interval: 5s
    retries: 30

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - threads:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "postgres"]
      interval: 2s
      retries: 30

  redis:
    image: redis:7

  first:
    <<: *aegra
    ports: ["127.0.0.1:8001:8000"]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_started }

  # It waits for the first, which creates the tables.
  second:
    <<: *aegra
    ports: ["127.0.0.1:8002:8000"]
    depends_on:
      first: { condition: service_healthy }

volumes:
  threads:
