# Build from the repository's root: docker build -f deploy/Dockerfile -t eem .
FROM python:3.11-slim

WORKDIR /opt/eem
COPY . .
RUN PIP_NO_CACHE_DIR=1 ./install \
    && useradd --create-home eem \
    && install -d -o eem -g eem -m 700 /data /key /cache

USER eem
WORKDIR /home/eem
ENV PATH=/opt/eem/.venv/bin:$PATH \
    EEM_DATA_DIR=/data \
    EEM_SECRET_KEY_FILE=/key/secret.key \
    XDG_CACHE_HOME=/cache \
    EEM_WEB_HOST=0.0.0.0 \
    EEM_WEBHOOK_HOST=0.0.0.0
VOLUME /data /key /cache
EXPOSE 8470 8471

# The first start downloads the models.
HEALTHCHECK --start-period=30m --timeout=10s \
    CMD ["python", "-m", "bot.operations.pulse"]
ENTRYPOINT ["eem"]
CMD ["run"]
