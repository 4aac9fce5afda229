# The whole of mailchute on one machine. It reads its domain, passwords and further settings from .env beside this file;
# docs/deploying.md shows how to make one. Passwords go into URLs, so keep them to letters and digits.
name: mailchute

x-service: &service
  restart: unless-stopped
  logging:
    driver: local # rotates

x-stores: &stores
  MAILCHUTE_DOMAIN: ${MAILCHUTE_DOMAIN:?set it in .env}
  MAILCHUTE_DATABASE_URL: ${MAILCHUTE_DATABASE_URL-postgresql://mailchute:${POSTGRES_PASSWORD:?set it in .env}@postgres/mailchute}
  MAILCHUTE_AMQP_URL: ${MAILCHUTE_AMQP_URL-amqp://mailchute:${RABBITMQ_PASSWORD:?set it in .env}@rabbitmq/%2F}
  MAILCHUTE_REDIS_URL: ${MAILCHUTE_REDIS_URL-redis://:${REDIS_PASSWORD:?set it in .env}@redis}
  MAILCHUTE_S3_ENDPOINT: ${MAILCHUTE_S3_ENDPOINT-http://s3:3900}
  MAILCHUTE_S3_RAW_BUCKET: ${MAILCHUTE_S3_RAW_BUCKET-mailchute}
  MAILCHUTE_S3_DOCUMENT_BUCKET: ${MAILCHUTE_S3_DOCUMENT_BUCKET-mailchute}
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID-mailchute}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY-${S3_PASSWORD:?set it in .env}}
  AWS_REGION: ${AWS_REGION-garage}
  MAILCHUTE_PUBLIC_URL: ${MAILCHUTE_PUBLIC_URL-http://127.0.0.1:${WEB_PORT:-8025}}
  MAILCHUTE_HEALTH_PORT: "8026"

x-mailchute: &mailchute
  <<: *service
  image: mailchute
  pull_policy: never
  env_file: .env
  environment: *stores
  cap_drop: [ALL]
  stop_grace_period: 30s

x-unprivileged: &unprivileged
  <<: *mailchute
  user: mailchute
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 10s
  timeout: 10s
  start_period: 60s

x-fetch: &fetch "import sys, urllib.request as web; web.build_opener(web.ProxyHandler({})).open(sys.argv[1])"

services:
  # It depends on nothing and is healthy while it lives: during an outage, its queue is where mail is safe.
  mta:
    <<: *mailchute
    build: ..
    command: [mta]
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, NET_BIND_SERVICE, SETGID, SETUID]
    # IPv4 only: Docker would proxy IPv6, and hide the client's address from SPF and the rate limits.
    ports: ["0.0.0.0:${SMTP_PORT:-25}:25"]
    volumes:
      - queue:/var/spool/postfix
      - ./tls:/etc/postfix/tls:ro
    healthcheck:
      <<: *health
      test: [CMD, python3, -c, *fetch, "http://127.0.0.1:8026/live"]

  migrate:
    <<: *unprivileged
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  worker:
    <<: *unprivileged
    command: [worker]
    depends_on:
      migrate: { condition: service_completed_successfully }
      rabbitmq: { condition: service_healthy }
      s3: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python3, -c, *fetch, "http://127.0.0.1:8026/ready"]

  web:
    <<: *unprivileged
    command: [web]
    ports: ["127.0.0.1:${WEB_PORT:-8025}:8025"]
    depends_on:
      migrate: { condition: service_completed_successfully }
      s3: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python3, -c, *fetch, "http://127.0.0.1:8025/ready"]

  postgres:
    <<: *service
    image: postgres:17-alpine
    command: [postgres, -c, max_connections=300] # each mailchute process may open 30
    environment:
      POSTGRES_USER: mailchute
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP, since the server that makes a new database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mailchute]

  rabbitmq:
    <<: *service
    image: rabbitmq:4.2-alpine
    hostname: rabbitmq # it files its queues under this name
    environment:
      RABBITMQ_DEFAULT_USER: mailchute
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?set it in .env}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      <<: *health
      # Not rabbitmq-diagnostics, which as root can make a cookie file that the server cannot read.
      test: [CMD, nc, -z, 127.0.0.1, "5672"]

  # Only a shortcut, so it keeps nothing.
  redis:
    <<: *service
    image: redis:8-alpine
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      <<: *health
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  s3:
    <<: *service
    image: dxflrs/garage:v2.3.0
    command: [/garage, server, --single-node, --default-bucket]
    environment:
      GARAGE_DEFAULT_BUCKET: mailchute
      GARAGE_DEFAULT_ACCESS_KEY: mailchute
      GARAGE_DEFAULT_SECRET_KEY: ${S3_PASSWORD:?set it in .env}
      GARAGE_RPC_SECRET: ${S3_RPC_PASSWORD:?set it in .env}
    volumes:
      - s3:/var/lib/garage
      - ./garage.toml:/etc/garage.toml:ro
    healthcheck:
      <<: *health
      test: [CMD, /garage, bucket, info, mailchute]

volumes:
  queue:
  postgres:
  rabbitmq:
  s3:
