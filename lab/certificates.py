"""A throw-away certificate authority, and a certificate from it for a server on loopback."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from lab.service import HOST

AUTHORITY = x509.Name.from_rfc4514_string("CN=Chrysaor lab")
SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


def write_certificates(folder: Path) -> None:
    """Writes ca.pem, server.pem and server.key, with the extensions that strict clients demand."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now = datetime.now(UTC)
    issued = (
        x509.CertificateBuilder()
        .issuer_name(AUTHORITY)
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=30))
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False
        )
    )
    ca = (
        issued.subject_name(AUTHORITY)
        .public_key(ca_key.public_key())
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(SIGNS_CERTIFICATES, critical=True)
        .add_extension(
            x509.SubjectKeyIdentifier.from_public_key(ca_key.public_key()), critical=False
        )
    )
    names = [x509.DNSName("localhost"), x509.IPAddress(ip_address(HOST))]
    server = (
        issued.subject_name(x509.Name.from_rfc4514_string("CN=localhost"))
        .public_key(key.public_key())
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
    )
    for name, draft in {"ca.pem": ca, "server.pem": server}.items():
        certificate = draft.serial_number(x509.random_serial_number()).sign(ca_key, SHA256())
        (folder / name).write_bytes(certificate.public_bytes(Encoding.PEM))
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / "server.key").write_bytes(private)
