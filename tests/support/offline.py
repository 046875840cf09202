"""An environment in which no client can reach a real service."""

import os


def go_offline(**settings: str) -> None:
    for name in list(os.environ):
        if name.startswith(("FEEDPORT_", "AWS_", "GOOGLE_")) or name in ("DATABASE_URL", "REDIS_URL"):
            del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_ENDPOINT_URL="http://127.0.0.1:9",
        NO_GCE_CHECK="true",
        OPENBLAS_NUM_THREADS="1",
        **settings,
    )
