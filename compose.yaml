# Two replicas behind a plain load balancer, with their sessions in Valkey. See docs/scaling.md.
#   docker compose up --build
services:
  linuxops:
    build: .
    environment:
      LINUXOPS_STORE: redis://store:6379/0
      LINUXOPS_TOKEN: ${LINUXOPS_TOKEN:-}
      LINUXOPS_ORACLE: ${LINUXOPS_ORACLE:-}
      LINUXOPS_WORKERS: ${LINUXOPS_WORKERS:-1}
      # The private ranges that Docker takes networks from. Only the balancer reaches a replica.
      LINUXOPS_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
    deploy:
      replicas: 2
    depends_on:
      store:
        condition: service_healthy
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 30s

  store:
    image: valkey/valkey:8-alpine
    command: [valkey-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: [sessions:/data]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 2s
    restart: unless-stopped

  balancer:
    image: nginx:1.28-alpine
    ports: ["127.0.0.1:7860:7860"]
    configs:
      - source: balancer
        target: /etc/nginx/nginx.conf
    depends_on:
      linuxops:
        condition: service_healthy
    restart: unless-stopped

configs:
  balancer:
    content: |
      worker_rlimit_nofile 65536;
      # Its other messages quote URLs, which may hold a session id.
      error_log stderr crit;
      events { worker_connections 32768; }
      http {
        access_log off;
        resolver 127.0.0.11 valid=5s ipv6=off;
        map $$http_upgrade $$upgrade { default upgrade; "" ""; }
        upstream replicas {
          zone replicas 64k;
          server linuxops:7860 resolve;
          keepalive 64;
        }
        server {
          listen 7860;
          client_max_body_size 5m;
          location / {
            proxy_pass http://replicas;
            proxy_http_version 1.1;
            proxy_set_header Host $$http_host;
            proxy_set_header X-Forwarded-For $$remote_addr;
            proxy_set_header Upgrade $$http_upgrade;
            proxy_set_header Connection $$upgrade;
            # A dead replica's address answers nothing. After this long, the next one is tried.
            proxy_connect_timeout 2s;
            proxy_read_timeout 1h;
          }
        }
      }

volumes:
  sessions:
