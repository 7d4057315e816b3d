# Two replicas that share PostgreSQL, behind nginx on http://localhost:8000.
# POSTGRES_PASSWORD must be set, in characters that are safe in a URL.
name: fitline

services:
  balancer:
    image: nginx:1.28-alpine
    ports: ["127.0.0.1:8000:8000"]
    configs:
      - source: balancer
        target: /etc/nginx/conf.d/default.conf
    stop_grace_period: 10m
    depends_on:
      fitline: { condition: service_healthy }
    restart: unless-stopped

  fitline:
    build: .
    deploy: { replicas: 2 }
    environment:
      FITLINE_STORE: postgresql://fitline:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@database/fitline
      FITLINE_API_KEY: ${FITLINE_API_KEY:-}
    env_file: [{ path: fitline.env, required: false }] # any other settings
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 10m # as long as a job may run
    depends_on:
      database: { condition: service_healthy }
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: fitline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["models:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fitline]
      interval: 2s
      retries: 30
    restart: unless-stopped

configs:
  balancer:
    content: |
      resolver 127.0.0.11 valid=5s;
      upstream replicas {
        zone replicas 64k;
        server fitline:8000 resolve;
      }
      server {
        listen 8000;
        access_log off; # paths hold model IDs, in this log and in the next
        error_log stderr crit;
        client_max_body_size 0; # fitline has its own limit, and says so in JSON
        location / {
          proxy_pass http://replicas;
          proxy_http_version 1.1;
          proxy_request_buffering off;
          proxy_read_timeout 20m;
        }
      }

volumes:
  models:
