from minio import bucket, minio_port, proxy  # noqa: F401
