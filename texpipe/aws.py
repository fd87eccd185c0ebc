"""What obstore cannot do on S3, through botocore: profiles, and listing keys with control characters."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from texpipe.errors import InputError, TransientError


def profile_settings(name: str) -> dict[str, Any]:
    """Arguments for an obstore store. What the environment itself says comes first, as in AWS's tools."""
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    try:
        session = Session(profile=name)
        profile = session.get_scoped_config()
        keys = None if "AWS_ACCESS_KEY_ID" in os.environ else session.get_credentials()
    except BotoCoreError as error:
        raise InputError(f"AWS_PROFILE={name}: {error}") from None

    def provide() -> dict[str, Any]:
        assert keys is not None
        now = keys.get_frozen_credentials()  # renewed, if they are a role's
        return {
            "access_key_id": now.access_key,
            "secret_access_key": now.secret_key,
            "token": now.token,
            "expires_at": datetime.now(UTC) + timedelta(minutes=10),
        }

    settings: dict[str, Any] = {} if keys is None else {"credential_provider": provide}
    if "region" in profile and not _environment("AWS_REGION", "AWS_DEFAULT_REGION"):
        settings["region"] = profile["region"]
    if "endpoint_url" in profile and not _endpoint():
        settings["endpoint"] = profile["endpoint_url"]
    return settings


def list_keys(bucket: str, prefix: str, after: str) -> Iterator[dict[str, Any]]:
    """As obstore lists them."""
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    public = os.environ.get("AWS_SKIP_SIGNATURE", "").lower() in ("1", "true")
    config, region = Config(signature_version=UNSIGNED if public else None), _environment("AWS_REGION")
    try:
        client = Session().create_client("s3", region, endpoint_url=_endpoint(), config=config)
        for page in client.get_paginator("list_objects_v2").paginate(
            Bucket=bucket, Prefix=prefix, StartAfter=after
        ):
            for each in page.get("Contents", ()):
                yield {"path": each["Key"].removesuffix("/"), "size": each["Size"], "e_tag": each["ETag"]}
    except (BotoCoreError, ClientError) as error:
        raise TransientError(f"s3://{bucket}/{prefix} cannot be listed: {type(error).__name__}") from None


def _endpoint() -> str | None:
    return _environment("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")


def _environment(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)
