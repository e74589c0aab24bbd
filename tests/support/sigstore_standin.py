"""Loopback stand-in: OIDC token endpoint, CA with embedded SCT, Rekor v1+v2, RFC 3161 TSA."""

import base64
import datetime as dt
import hashlib
import json
import struct
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from asn1crypto import cms, core, tsp
from asn1crypto import x509 as ax
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from grok_oracle import isolate


def b64(b):
    return base64.b64encode(b).decode()


def sha(b):
    return hashlib.sha256(b).digest()


def canon(o):
    return json.dumps(o, sort_keys=True, separators=(",", ":")).encode()


def spki(k):
    return k.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )


def p256():
    return ec.generate_private_key(ec.SECP256R1())


def sign(k, m):
    return (
        k.sign(m)
        if isinstance(k, ed25519.Ed25519PrivateKey)
        else k.sign(m, ec.ECDSA(hashes.SHA256()))
    )


def now():
    return dt.datetime.now(dt.UTC).replace(microsecond=0)


def name(n):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, n)] if n else [])


def der(c):
    return c.public_bytes(serialization.Encoding.DER)


def ext(oid, v):
    return x509.UnrecognizedExtension(x509.ObjectIdentifier(oid), v)


def vec(b, n=2):
    return len(b).to_bytes(n, "big") + b


def builder(subject, pub, issuer, ikey, life, ca=False):
    b = x509.CertificateBuilder(
        name(issuer),
        name(subject),
        pub,
        x509.random_serial_number(),
        now() - dt.timedelta(seconds=5),
        now() + life,
    )
    b = b.add_extension(
        x509.KeyUsage(not ca, False, False, False, False, ca, ca, False, False), True
    )
    b = b.add_extension(x509.SubjectKeyIdentifier.from_public_key(pub), False)
    b = b.add_extension(
        x509.AuthorityKeyIdentifier.from_issuer_public_key(ikey.public_key()), False
    )
    return b.add_extension(x509.BasicConstraints(True, None), True) if ca else b


def mth(leaves):
    if len(leaves) == 1:
        return sha(b"\0" + leaves[0])
    k = 1 << (len(leaves) - 1).bit_length() - 1
    return sha(b"\1" + mth(leaves[:k]) + mth(leaves[k:]))


def last_path(leaves):
    if len(leaves) == 1:
        return []
    k = 1 << (len(leaves) - 1).bit_length() - 1
    return [*last_path(leaves[k:]), mth(leaves[:k])]


class StandIn:
    def __init__(self):
        self.ca, self.ct, self.r1, self.tk, self.r2 = (
            p256(),
            p256(),
            p256(),
            p256(),
            ed25519.Ed25519PrivateKey.generate(),
        )
        year = dt.timedelta(days=3650)
        self.logs = {1: [], 2: []}
        self.life = dt.timedelta(minutes=10)
        self.root = builder("root", self.ca.public_key(), "root", self.ca, year, True).sign(
            self.ca, hashes.SHA256()
        )
        self.tsa = (
            builder("tsa", self.tk.public_key(), "root", self.ca, year)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.TIME_STAMPING]), True)
            .sign(self.ca, hashes.SHA256())
        )
        routes = {
            "/api/v2/signingCert": self.cert,
            "/api/v1/log/entries": self.v1,
            "/api/v2/log/entries": self.v2,
            "/tsa": self.stamp,
            "/token": lambda *_: {"value": self.token()},
        }

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                p = self.path.split("?")[0].rstrip("/")
                out = routes[p](
                    self.rfile.read(int(self.headers.get("Content-Length", 0))), self.headers
                )
                out = out if isinstance(out, bytes) else json.dumps(out).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(out)))
                self.end_headers()
                self.wfile.write(out)

            def do_GET(self):
                self.do_POST()

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        self.id2 = sha(b"127.0.0.1\n\x01" + self.r2.public_key().public_bytes_raw())
        threading.Thread(target=self.http.serve_forever, daemon=True).start()

    def token(self, sub="alice@example.test", iss="https://issuer.example.test"):
        t = int(time.time())

        def u(o):
            return base64.urlsafe_b64encode(canon(o)).rstrip(b"=").decode()

        return ".".join(
            [
                u({"alg": "RS256"}),
                u({"sub": sub, "iss": iss, "aud": "sigstore", "iat": t, "exp": t + 300}),
                "c2ln",
            ]
        )

    def cert(self, body, hdr):
        c = json.loads(base64.urlsafe_b64decode(hdr["Authorization"].split(".")[1] + "=="))
        pub = x509.load_pem_x509_csr(
            base64.b64decode(json.loads(body)["certificateSigningRequest"])
        ).public_key()
        san = x509.UniformResourceIdentifier if "://" in c["sub"] else x509.RFC822Name
        b = builder("", pub, "root", self.ca, self.life).add_extension(
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CODE_SIGNING]), False
        )
        b = b.add_extension(x509.SubjectAlternativeName([san(c["sub"])]), True).add_extension(
            ext("1.3.6.1.4.1.57264.1.1", c["iss"].encode()), False
        )
        b = b.add_extension(ext("1.3.6.1.4.1.57264.1.8", core.UTF8String(c["iss"]).dump()), False)
        ms = struct.pack("!Q", int(time.time()) * 1000)
        tbs = b.sign(self.ca, hashes.SHA256()).tbs_certificate_bytes
        sig = sign(self.ct, b"\0\0" + ms + b"\0\1" + sha(spki(self.ca)) + vec(tbs, 3) + b"\0\0")
        sct = b"\0" + sha(spki(self.ct)) + ms + b"\0\0\4\3" + vec(sig)
        leaf = b.add_extension(
            ext("1.3.6.1.4.1.11129.2.4.2", core.OctetString(vec(vec(sct))).dump()), False
        ).sign(self.ca, hashes.SHA256())
        return {
            "signedCertificateEmbeddedSct": {
                "chain": {
                    "certificates": [
                        x.public_bytes(serialization.Encoding.PEM).decode()
                        for x in (leaf, self.root)
                    ]
                }
            }
        }

    def append(self, v, body, key, kid, origin):
        leaves = self.logs[v]
        leaves.append(body)
        note = f"{origin}\n{len(leaves)}\n{b64(mth(leaves))}\n"
        return (
            len(leaves) - 1,
            mth(leaves),
            last_path(leaves),
            f"{note}\n\u2014 127.0.0.1 {b64(kid[:4] + sign(key, note.encode()))}\n",
        )

    def v1(self, body, _):
        p = json.loads(body)["spec"]["proposedContent"]
        env = json.loads(p["envelope"])

        def h(b):
            return {"algorithm": "sha256", "value": sha(b).hex()}

        body = canon(
            {
                "apiVersion": "0.0.1",
                "kind": "dsse",
                "spec": {
                    "envelopeHash": h(p["envelope"].encode()),
                    "payloadHash": h(base64.b64decode(env["payload"])),
                    "signatures": [
                        {"signature": env["signatures"][0]["sig"], "verifier": p["verifiers"][0]}
                    ],
                },
            }
        )
        i, root, path, cp = self.append(1, body, self.r1, sha(spki(self.r1)), "127.0.0.1 - 1")
        e = {
            "body": b64(body),
            "integratedTime": int(time.time()),
            "logID": sha(spki(self.r1)).hex(),
            "logIndex": i + 1,
        }
        return {
            "x": e
            | {
                "verification": {
                    "signedEntryTimestamp": b64(sign(self.r1, canon(e))),
                    "inclusionProof": {
                        "logIndex": i,
                        "treeSize": i + 1,
                        "rootHash": root.hex(),
                        "hashes": [x.hex() for x in path],
                        "checkpoint": cp,
                    },
                }
            }
        }

    def v2(self, body, _):
        r = json.loads(body)["hashedRekordRequestV002"]
        body = canon(
            {
                "apiVersion": "0.0.2",
                "kind": "hashedrekord",
                "spec": {
                    "hashedRekordV002": {
                        "data": {"algorithm": "SHA2_256", "digest": r["digest"]},
                        "signature": r["signature"],
                    }
                },
            }
        )
        i, root, path, cp = self.append(2, body, self.r2, self.id2, "127.0.0.1")
        return {
            "logIndex": str(i),
            "logId": {"keyId": b64(self.id2)},
            "kindVersion": {"kind": "hashedrekord", "version": "0.0.2"},
            "canonicalizedBody": b64(body),
            "inclusionProof": {
                "logIndex": str(i),
                "treeSize": str(i + 1),
                "rootHash": b64(root),
                "hashes": [b64(x) for x in path],
                "checkpoint": {"envelope": cp},
            },
        }

    def stamp(self, body, _):
        q = tsp.TimeStampReq.load(body)
        c = ax.Certificate.load(der(self.tsa))
        info = tsp.TSTInfo(
            {
                "version": "v1",
                "policy": "1.2.3",
                "message_imprint": q["message_imprint"],
                "serial_number": x509.random_serial_number(),
                "gen_time": now(),
                "nonce": q["nonce"],
            }
        )
        attrs = cms.CMSAttributes(
            [
                {"type": "content_type", "values": ["tst_info"]},
                {"type": "message_digest", "values": [sha(info.dump())]},
                {
                    "type": "signing_certificate_v2",
                    "values": [{"certs": [{"cert_hash": sha(der(self.tsa))}]}],
                },
            ]
        )
        si = {
            "version": "v1",
            "sid": cms.SignerIdentifier(
                "issuer_and_serial_number", {"issuer": c.issuer, "serial_number": c.serial_number}
            ),
            "digest_algorithm": {"algorithm": "sha256"},
            "signed_attrs": attrs,
            "signature_algorithm": {"algorithm": "sha256_ecdsa"},
            "signature": sign(self.tk, attrs.dump()),
        }
        sd = {
            "version": "v3",
            "digest_algorithms": [{"algorithm": "sha256"}],
            "encap_content_info": {"content_type": "tst_info", "content": info},
            "certificates": [c],
            "signer_infos": [si],
        }
        return tsp.TimeStampResp(
            {
                "status": {"status": "granted"},
                "time_stamp_token": {"content_type": "signed_data", "content": sd},
            }
        ).dump()

    def config(self, rekor=1, tsa=True):
        ok = {"start": "2020-01-01T00:00:00Z"}

        def svc(v, p=""):
            return [{"url": self.url + p, "majorApiVersion": v, "validFor": ok, "operator": "test"}]

        def log(k, kid, d="PKIX_ECDSA_P256_SHA_256"):
            return {
                "baseUrl": self.url,
                "hashAlgorithm": "SHA2_256",
                "publicKey": {"rawBytes": b64(spki(k)), "keyDetails": d, "validFor": ok},
                "logId": {"keyId": b64(kid)},
            }

        def ca(*c):
            return [
                {
                    "subject": {"organization": "t", "commonName": "t"},
                    "uri": self.url,
                    "certChain": {"certificates": [{"rawBytes": b64(der(x))} for x in c]},
                    "validFor": ok,
                }
            ]

        return {
            "mediaType": "application/vnd.dev.sigstore.clienttrustconfig.v0.1+json",
            "trustedRoot": {
                "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
                "tlogs": [log(self.r1, sha(spki(self.r1))), log(self.r2, self.id2, "PKIX_ED25519")],
                "certificateAuthorities": ca(self.root),
                "ctlogs": [log(self.ct, sha(spki(self.ct)))],
                "timestampAuthorities": ca(self.tsa, self.root),
            },
            "signingConfig": {
                "mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
                "caUrls": svc(1),
                "oidcUrls": svc(1),
                "rekorTlogUrls": svc(rekor),
                "rekorTlogConfig": {"selector": "ANY"},
                "tsaUrls": svc(1, "/tsa") if tsa else [],
                "tsaConfig": {"selector": "ANY"},
            },
        }


def main():
    """Serve in this process's network namespace until standard input closes."""
    isolate()
    instance = StandIn()
    configs = {f"v{version}": instance.config(version) for version in (1, 2)}
    tokens = {who: instance.token(f"{who}@example.test") for who in ("alice", "mallory")}
    tokens["elsewhere"] = instance.token(iss="https://other.example.test")
    print(json.dumps({"url": instance.url, "configs": configs, "tokens": tokens}), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
