# docs/deploying.md says how to use this.
name: eem

services:
  eem:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: ../.env
    # Over .env, whose values may be meant for the host.
    environment:
      EEM_DATA_DIR: /data
      EEM_SECRET_KEY_FILE: /key/secret.key
      EEM_WEB_HOST: 0.0.0.0
      EEM_WEB_PORT: "8470"
      EEM_WEBHOOK_HOST: 0.0.0.0
      EEM_WEBHOOK_PORT: "8471"
    # Plain HTTP, so on loopback only: put an HTTPS proxy in front.
    ports:
      - 127.0.0.1:8470:8470
      - 127.0.0.1:8471:8471
    volumes:
      - data:/data
      - key:/key
      - cache:/cache
    init: true
    restart: unless-stopped
    stop_grace_period: 15s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local

volumes:
  data:
  key:
  cache:
