FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
RUN python -m venv /opt/fitline \
    && /opt/fitline/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres]"

FROM python:3.11-slim
# For names in Chinese, Japanese and Korean in a PNG.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-wqy-microhei \
    && rm -r /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home fitline && install -d -o fitline -m 700 /data
COPY --from=build /opt/fitline /opt/fitline
ENV PATH=/opt/fitline/bin:$PATH \
    FITLINE_HOST=0.0.0.0 \
    FITLINE_STORE=sqlite:////data/models.db
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["python", "-c", \
    "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('FITLINE_PORT', 8000))); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["fitline"]
CMD ["serve"]
