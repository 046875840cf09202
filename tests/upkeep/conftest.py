import pytest

from portal.environment import OwnBucket


@pytest.fixture
def bucket(settings, minio, home):
    """The archive and inboxes are in a bucket of this name."""
    settings.BUCKET = OwnBucket(minio.new_bucket(), "state", minio.url, "us-east-1", minio.key, minio.secret)
    settings.OUTBOX = home / "outbox"
    return settings.BUCKET.name


@pytest.fixture(params=["disk", "bucket"])
def either_storage(request):
    if request.param == "bucket":
        request.getfixturevalue("bucket")
