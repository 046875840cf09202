"""Gunicorn's settings."""

workers = 2
threads = 8  # downloads and uploads are slow, and must not block pages
preload_app = True  # once, for all workers
loglevel = "warning"
graceful_timeout = 5
control_socket_disable = True
