"""Making and showing private keys: genrsa, genpkey, ecparam, rsa, ec and pkey."""

from typing import TYPE_CHECKING, Final, TypeAlias

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.network import tls
from linuxops_env.host.sim.programs.network.openssl import primes
from linuxops_env.host.sim.programs.network.openssl.arguments import Call

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

Key: TypeAlias = "rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey"
KEY_WORK: Final = 3000
_EXPONENT: Final = 65537
# Each curve's width, and its object identifier as `ecparam` prints it.
_CURVES: Final = {
    **dict.fromkeys(("prime256v1", "P-256", "secp256r1"), (256, "BggqhkjOPQMBBw==")),
    **dict.fromkeys(("secp384r1", "P-384"), (384, "BgUrgQQAIg==")),
}


def _new_rsa(call: Call, bits: int) -> Key:
    from cryptography.hazmat.primitives.asymmetric import rsa

    stock = 0 if bits % 2 else primes.stock_size(bits // 2)
    if not stock:
        call.process.unsupported(f"an RSA key of {bits} bits")
    p, q = (
        primes.prime(bits // 2, at) for at in call.process.machine.random().sample(range(stock), 2)
    )
    d = pow(_EXPONENT, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(_EXPONENT, p * q)
    numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
    return numbers.private_key(unsafe_skip_rsa_key_validation=True)


def new_key(call: Call, algorithm: str, settings: list[str]) -> Key:
    """`algorithm` is as `-newkey` takes it, and `settings` are those of `-pkeyopt`."""
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519

    call.budget.spend(KEY_WORK)
    (kind, _, size), random = algorithm.lower().partition(":"), call.process.machine.random()
    chosen = {name: value for name, _, value in (setting.partition(":") for setting in settings)}
    curve = chosen.pop("ec_paramgen_curve", "")
    size = chosen.pop("rsa_keygen_bits", size)
    if kind == "rsa" and not chosen:
        return _new_rsa(call, call.number(size or "2048"))
    if kind == "ed25519":
        return ed25519.Ed25519PrivateKey.from_private_bytes(random.randbytes(32))
    if kind != "ec" or curve not in _CURVES or chosen:
        call.process.unsupported(f"a key of the kind {' '.join([algorithm, *settings])}")
    bits = _CURVES[curve][0]
    return ec.derive_private_key(
        1 + random.getrandbits(bits - 1), ec.SECP256R1() if bits == 256 else ec.SECP384R1()
    )


def private_pem(key: Key, traditional: bool = False) -> bytes:
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    layout = PrivateFormat.TraditionalOpenSSL if traditional else PrivateFormat.PKCS8
    return key.private_bytes(Encoding.PEM, layout, NoEncryption())


def read_key(call: Call, path: str | None) -> Key:
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

    content = call.read(path, "private key")
    if b"ENCRYPTED" in content:
        call.process.unsupported("a key with a passphrase")
    key = tls.load_private_key(call.budget, content)
    if key is None:
        call.fail(f"Could not read private key from {path or '<stdin>'}")
    if not isinstance(
        key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey
    ):
        call.process.unsupported("this kind of key")
    return key


def modulus_line(public: object) -> str:
    from cryptography.hazmat.primitives.asymmetric import rsa

    if isinstance(public, rsa.RSAPublicKey):
        return f"Modulus={public.public_numbers().n:X}\n"
    return "Modulus=No modulus for this public key type\n"


def genrsa(process: Process) -> None:
    call = Call(process, "out= traditional")
    key = new_key(call, f"rsa:{''.join(call.options.operands[:1])}", [])
    call.write(
        call.options.get("out"), private_pem(key, "traditional" in call.options), secret=True
    )


def genpkey(process: Process) -> None:
    call = Call(process, "out= algorithm= pkeyopt= quiet")
    key = new_key(call, call.options.get("algorithm") or "", call.options.all("pkeyopt"))
    call.write(call.options.get("out"), private_pem(key), secret=True)


def ecparam(process: Process) -> None:
    call = Call(process, "out= name= genkey noout")
    if "genkey" not in call.options:
        process.unsupported("ecparam without -genkey")
    curve = call.options.get("name") or ""
    text = private_pem(new_key(call, "ec", [f"ec_paramgen_curve:{curve}"]), True).decode()
    if "noout" not in call.options:
        label = "EC PARAMETERS-----"
        text = f"-----BEGIN {label}\n{_CURVES[curve][1]}\n-----END {label}\n{text}"
    call.write(call.options.get("out"), text, secret=True)


def show_key(process: Process) -> None:
    """rsa, ec and pkey."""
    from cryptography.hazmat.primitives.asymmetric import ec, rsa

    call = Call(process, "in= out= noout pubout check modulus")
    options, key = call.options, read_key(call, call.options.get("in"))
    wanted = {"rsa": rsa.RSAPrivateKey, "ec": ec.EllipticCurvePrivateKey}.get(call.name, object)
    if not isinstance(key, wanted):
        call.fail("Not an RSA key" if call.name == "rsa" else "unable to load Key")
    text = modulus_line(key.public_key()) if "modulus" in options else ""
    if "check" in options:
        numbers = key.private_numbers() if isinstance(key, rsa.RSAPrivateKey) else None
        if numbers and numbers.p * numbers.q != numbers.public_numbers.n:
            call.fail("RSA key not ok")
        text += {"rsa": "RSA key ok\n", "ec": "EC Key valid.\n"}.get(call.name, "Key is valid\n")
    if "noout" not in options:
        if call.name != "pkey":
            process.eprint(f"writing {call.name.upper()} key")
        public = "pubout" in options
        text += (
            tls.public_pem(key.public_key()) if public else private_pem(key, call.name == "ec")
        ).decode()
    call.write(options.get("out"), text, secret="pubout" not in options)
