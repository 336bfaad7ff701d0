"""Bytes as text and back, without loss."""


def encode(text: str | bytes) -> bytes:
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


def decode(data: bytes | bytearray) -> str:
    """Lossless: bytes that are not UTF-8 come back from `encode` as they were."""
    return data.decode(errors="surrogateescape")
