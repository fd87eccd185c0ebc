# Prefect on PostgreSQL, a Dask scheduler and workers, MinIO, and `texpipe serve`.
# Set the variables that .env.example lists, then: docker compose up --build
name: texpipe

x-texpipe: &texpipe
  image: texpipe
  pull_policy: never # `prefect` builds it, and no registry's image of that name is this one
  init: true
  restart: unless-stopped

x-s3: &s3
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_ALLOW_HTTP: "true"
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: texpipe
  AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?see .env.example}

x-images: &images
  type: bind
  source: ${IMAGES:?see .env.example}
  target: /images
  read_only: true

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see .env.example}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 20

  prefect:
    <<: *texpipe
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_HOME: /app/state
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?see .env.example}@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: texpipe:${PREFECT_PASSWORD:?see .env.example}
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /app/state/ui
    volumes:
      - prefect:/app/state
    networks: [default, database]
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 40

  minio:
    image: quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z
    restart: unless-stopped
    # A folder at the top of MinIO's volume is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/texpipe && exec minio server /data]
    environment:
      MINIO_ROOT_USER: texpipe
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?see .env.example}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
      MINIO_CALLHOME_ENABLE: "off"
    volumes:
      - minio:/data
    ports: ["127.0.0.1:9000:9000"]

  # Whoever reaches the scheduler can run code on the workers, so its port is not published.
  scheduler:
    <<: *texpipe
    command: [dask, scheduler, --port, "8786", --no-dashboard]

  # One thread a process: an image that crashes its worker then takes no other work with it.
  worker:
    <<: *texpipe
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, 2GB, --no-dashboard]
    environment: *s3
    volumes: [*images]
    depends_on: [scheduler, minio]
    deploy:
      replicas: ${WORKERS:-2}

  flows:
    <<: *texpipe
    command: [texpipe, serve]
    environment:
      <<: *s3
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: texpipe:${PREFECT_PASSWORD:?see .env.example}
    volumes:
      - *images
      - ./catalog.yaml:/app/catalog.yaml:ro
      - reports:/app/state
    depends_on:
      prefect: {condition: service_healthy}
      worker: {condition: service_started}

networks:
  database:
    internal: true

volumes:
  minio:
  postgres:
  prefect:
  reports:
