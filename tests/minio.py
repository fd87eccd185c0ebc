"""A real MinIO on loopback."""

import os
import secrets
import subprocess
import urllib.request

from tests.support import free_port, program, wait_until
from texpipe.locations import object_store

BUCKET = "texpipe"


def upload(folder, uri):
    for path in folder.rglob("*"):
        if path.is_file():
            object_store(uri).put(path.relative_to(folder).as_posix(), path.read_bytes())
    return uri


class Minio:
    def __init__(self, folder):
        self.folder = folder
        self.address = f"127.0.0.1:{free_port()}"
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": f"key{secrets.token_hex(6)}",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        (folder / BUCKET).mkdir()

    def new_uri(self):
        return f"s3://{BUCKET}/{secrets.token_hex(6)}"

    def client(self):
        """For the keys that obstore will not write."""
        from botocore.session import Session

        given = self.environment
        return Session().create_client(
            "s3",
            given["AWS_REGION"],
            endpoint_url=given["AWS_ENDPOINT_URL"],
            aws_access_key_id=given["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=given["AWS_SECRET_ACCESS_KEY"],
        )

    def start(self):
        settings = {
            "MINIO_ROOT_USER": self.environment["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": self.environment["AWS_SECRET_ACCESS_KEY"],
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        self.process = subprocess.Popen(
            [program("minio"), "server", "--quiet", "--address", self.address, self.folder],
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(self.ready)

    def ready(self):
        try:
            with urllib.request.urlopen(f"http://{self.address}/minio/health/cluster", timeout=2):
                return True
        except OSError:
            return False

    def stop(self):
        self.process.kill()
        self.process.wait()
