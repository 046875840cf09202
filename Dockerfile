FROM python:3.11-slim-bookworm

ENV FEEDPORT_HOME=/var/lib/feedport \
    PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PYTHONUNBUFFERED=1

COPY requirements.txt /src/
RUN pip install -r /src/requirements.txt
COPY pyproject.toml README.md /src/
COPY feeds /src/feeds
COPY portal /src/portal
COPY templates /src/templates
RUN pip install --no-deps /src \
    && useradd --system --uid 10001 --home-dir "$FEEDPORT_HOME" feedport \
    && install -d -o feedport -m 700 "$FEEDPORT_HOME" /backups \
    && install -d -o feedport /outbox

USER feedport
WORKDIR $FEEDPORT_HOME
EXPOSE 8000
CMD ["gunicorn", "portal.wsgi", "--config", "python:portal.gunicorn", "--bind", "0.0.0.0:8000"]
