"""`serve --jwks`, with tokens made by PyJWT and a key set on loopback that rotates and goes down."""

import base64
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import requests
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt.algorithms import ECAlgorithm, RSAAlgorithm

from loopback import PATIENCE, LoopbackTest

ISSUER, AUDIENCE = "https://issuer.example/", "org.example.chat"
KEYS = {
    "rsa": rsa.generate_private_key(65537, 2048),
    "ec": ec.generate_private_key(ec.SECP256R1()),
    "next": ec.generate_private_key(ec.SECP256R1()),
}


def public(name, key=None, **more):
    key = key or KEYS[name]
    algorithm = RSAAlgorithm if isinstance(key, rsa.RSAPrivateKey) else ECAlgorithm
    return {**algorithm.to_jwk(key.public_key(), as_dict=True), "kid": name, **more}


def key_set(*keys):
    return json.dumps({"keys": keys}).encode()


def token(key="ec", header=None, algorithm=None, **claims):
    """A claim or header that is None is left out."""
    claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": "ann", "exp": time.time() + 3600, **claims}
    header = {"kid": key, **(header or {})}
    claims, header = ({name: value for name, value in part.items() if value is not None} for part in (claims, header))
    algorithm = algorithm or ("RS256" if key == "rsa" else "ES256")
    return jwt.api_jws.encode(json.dumps(claims).encode(), KEYS[key], algorithm, header)


class SignInTests(LoopbackTest):
    def setUp(self):
        super().setUp()
        self.published, self.fetches = (200, key_set(public("rsa"), public("ec"))), 0
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.addCleanup(self.may_answer.set)
        self.provider = self.listen(self.publish)

    def publish(self, *_):
        self.fetches += 1
        self.may_answer.wait(PATIENCE)
        return self.published

    def options(self, keys=None):
        return "--jwks", keys or self.provider.url, "--issuer", ISSUER, "--audience", AUDIENCE

    def start(self, *more, keys=None):
        self.server.start(*self.options(keys), *more)

    def user(self, token):
        return self.call("users/caller", token).json().get("userRecordName")

    def users(self, token):
        """On each node of a cluster, since each has its own copy of the keys."""
        return {self.user(token) for _ in range(self.server.node_count)}

    def upload_url(self, token):
        reply = self.call("assets/upload", token, {"tokens": [{"fieldName": "f"}]})
        return reply.json()["tokens"][0]["url"] if reply.ok else None

    def wait(self, token):
        since = self.call("changes/database", token).json().get("syncToken")
        return self.call("changes/database", token, {"syncToken": since, "wait": 300})

    def test_good_tokens(self):
        self.start("--audience", "web")
        now = time.time()
        for good in [
            token("rsa"),
            token(aud=["other", "web"]),
            token(exp=1e300, nbf=now + 30),
            token(header={"kid": None, "typ": "at+JWT"}),
            *(token(jti=number) for number in range(300)),  # Some of these signatures start with a zero byte.
        ]:
            self.assertEqual(self.user(good), "ann", good)
        for name in ("auth0|5f7c", "zoë\r\n", "admin", "_x"):
            self.assertEqual(self.user(token(sub=name)), name)
        path = "/database/1/c/development/private/users/caller"
        self.assertEqual(self.session.get(self.server.url + path, params={"ckWebAuthToken": token()}).status_code, 200)
        self.assertEqual(self.call("zones/list?asUser=bo", token(sub="admin")).status_code, 403)
        self.assertEqual(self.user(self.server.run("credential", "user", "bo")), "bo")
        self.assertEqual(self.fetches, self.server.node_count)

    def test_a_first_request_may_have_a_large_body(self):
        self.start()
        record = {"recordType": "Note", "recordName": "n", "fields": {"text": {"value": "x" * 900_000}}}
        saved = self.call("records/modify", token(), {"operations": [{"operationType": "create", "record": record}]})
        self.assertEqual(saved.json()["records"][0]["created"]["userRecordName"], "ann")
        self.assertEqual(self.call("records/modify", token(iss="x"), {"filler": "x" * 900_000}).status_code, 401)

    def test_bad_tokens_get_the_reply_of_an_unknown_one(self):
        self.start("--roles-claim", "roles")
        lure = self.listen(lambda *_: self.fail("A token named the place to fetch from."))
        now, good = time.time(), token()
        claims = jwt.decode(good, options={"verify_signature": False})
        head, body, signature = good.split(".")
        bad = [
            *(token(iss=issuer) for issuer in (None, ISSUER[:-1], [ISSUER])),
            *(token(aud=audience) for audience in (None, "other", [], ["other"])),
            *(token(exp=expiry) for expiry in (None, now - 61, str(now + 600), -1e300)),
            *(token(nbf=start) for start in (now + 600, "0")),
            *(token(sub=name) for name in (None, "", 7, "x" * 256, "\ud800")),
            *(token(sub=name) for name in ("local", "_operator", "_anonymous", "_defaultOwner", "__defaultOwner__")),
            *(token(roles=roles) for roles in ([1], [""], {"a": 1}, ["r"] * 101)),
            *(token(header=header) for header in ({"typ": "logout+jwt"}, {"crit": ["x"], "x": 1}, {"kid": "rsa"})),
            token("rsa", algorithm="RS512"),
            token("rsa", algorithm="PS256"),
            token("next", {"kid": "ec"}),
            token("next", {"jku": lure.url, "x5u": lure.url, "jwk": public("next")}),
            jwt.encode(claims, None, "none", {"kid": "ec"}),
            jwt.encode(claims, public("rsa")["n"], "HS256", {"kid": "rsa"}),
            f"{head}.{token(sub='bo').split('.')[1]}.{signature}",
            *(f"{head}.{body}.{end}" for end in ("", "A" * 86, signature[:-2], signature + "==", signature + ".")),
            token("rsa").rsplit(".", 1)[0] + ".",
            "..",
        ]

        def answer(token):
            reply = self.call("zones/list", token)
            return reply.status_code, {**reply.json(), "uuid": None}

        unknown = answer("0" * 128)
        self.assertEqual((unknown[0], self.user(good)), (401, "ann"))
        for each in bad:
            self.assertEqual(answer(each), unknown, each)
        self.assertEqual(self.errors().count("its iss is not exactly --issuer"), self.server.node_count)
        self.assertNotIn(body, self.errors())

    def test_keys_rotate_and_outlast_an_outage(self):
        self.start()
        old = token()
        url = self.upload_url(old)
        self.assertEqual(self.session.post(url, data=b"x").status_code, 200)
        self.published = 200, key_set(public("rsa"), public("next"))
        self.assertEqual((self.users(token("next")), self.users(old)), ({"ann"}, {None}))
        self.assertEqual(self.session.post(url, data=b"x").status_code, 401)

        self.provider.stop()
        self.assertIsNone(self.user(token(header={"kid": "unknown"})))
        self.assertEqual(self.user(token("rsa", sub="bo")), "bo")
        self.eventually(lambda: self.user(old) is None and "stay in use" in self.errors())

        self.published = 200, key_set(public("ec"))
        self.provider.start()
        self.eventually(lambda: self.user(old) == "ann")

    def test_a_url_works_at_once_under_a_new_key(self):
        self.start()
        self.published = (200, key_set(public("next")))
        self.assertEqual(self.session.post(self.upload_url(token("next")), data=b"x").status_code, 200)

    def test_a_key_may_be_replaced_under_its_name(self):
        self.start()
        self.published = 200, key_set(public("ec", KEYS["next"]))
        self.assertEqual((self.users(token("next", header={"kid": "ec"})), self.users(token())), ({"ann"}, {None}))

    def test_unknown_keys_cause_few_fetches_and_a_broken_set_changes_nothing(self):
        self.start()
        self.published = 200, b"<html>Down for maintenance</html>"
        for number in range(100):
            self.assertIsNone(self.user(token(header={"kid": str(number)})))
        self.assertIn(self.fetches, range(2, 20))
        self.assertEqual(self.user(token()), "ann")

    def test_a_provider_that_hangs_holds_up_only_tokens_with_its_new_key(self):
        self.start()
        self.may_answer.clear()
        url, headers = self.server.url + "/sign-in", {"Authorization": "Bearer " + token("next")}
        with ThreadPoolExecutor() as pool, requests.Session() as other:
            other.trust_env = False
            held = pool.submit(other.post, url, headers=headers, timeout=PATIENCE)
            self.eventually(lambda: self.fetches == self.server.node_count + 1)
            self.assertEqual(self.user(token()), "ann")
            self.assertEqual(self.server.stop(), 0)
            self.assertEqual(held.result().status_code, 401)

    def test_a_wait_and_a_url_end_with_their_token(self):
        self.start()
        # A slow machine needs a token that lasts longer.
        for seconds in (2, 10, 60):
            brief = token(exp=time.time() - 60 + seconds)
            if url := self.upload_url(brief):
                break
        self.assertEqual(self.wait(brief).status_code, 401)
        self.assertEqual(self.session.post(url, data=b"x").status_code, 401)

    def test_a_trade_gives_a_token_with_the_same_user_and_roles(self):
        schema = "DEFINE SCHEMA CREATE ROLE Editor; RECORD TYPE News (t STRING, GRANT READ, CREATE TO Editor);"
        self.server.run("credential", "api")
        self.server.run("schema", "--import", self.file("schema.ckdb", schema.encode()))
        self.start("--user-claim", "https://example.org/id", "--roles-claim", "app.roles")
        editor = token(app={"roles": ["Editor"]}, **{"https://example.org/id": "eve"})
        reader = token(**{"https://example.org/id": "bo"})
        traded = self.post("/sign-in", editor).json()
        ours = traded["ckWebAuthToken"]
        self.assertEqual(traded["userRecordName"], "eve")
        listed = json.loads(self.server.run("credential", "list", "--json").splitlines()[-1])
        self.assertEqual((listed["expires"], traded["expires"] - listed["time"]), (traded["expires"], 30 * 86_400_000))

        create = {"operations": [{"operationType": "create", "record": {"recordType": "News"}}]}
        replies = [self.call("records/modify", who, create, "public").json() for who in (editor, ours, reader)]
        codes = [reply["records"][0].get("serverErrorCode") for reply in replies]
        self.assertEqual(codes, [None, None, "ACCESS_DENIED"])
        admin = self.server.run("credential", "admin")
        for path, who in [("/sign-in", ours), ("/sign-in?asUser=eve", admin)]:
            self.assertEqual(self.post(path, who).status_code, 403)

        self.server.stop()
        self.server.start()
        self.assertEqual((self.user(ours), self.user(editor)), ("eve", None))
        self.assertEqual(self.post("/sign-in", ours).status_code, 404)
        self.server.run("credential", "user", "eve", "--revoke")
        self.assertIsNone(self.user(ours))

    def test_a_file_may_be_saved_in_any_way_and_is_read_again(self):
        others = {"kty": "OKP", "crv": "Ed25519", "x": "AA"}, public("next", use="enc"), public("rsa", alg="PS256")
        others += ({"kty": "EC", "use": "enc"},)
        text = json.dumps({"keys": [*others, public("ec")]}, indent=2).replace("\n", "\r\n") + "\r\n"
        self.start(keys=self.file("keys.json", text.encode("utf-16")))
        self.assertEqual([self.user(token(key)) for key in ("ec", "next", "rsa")], ["ann", None, None])
        self.file("keys.json", b"\xef\xbb\xbf" + key_set(public("rsa", kty="rsa", alg="rs256", use="SIG")))
        self.eventually(lambda: self.user(token("rsa")) == "ann")

    def test_mistakes_stop_it_at_the_start(self):
        weak = rsa.generate_private_key(65537, 1024)
        for message, contents in [
            ("is PEM", b"-----BEGIN PUBLIC KEY-----\n"),
            ("JSON", b""),
            ("Line 2: ", b'{"keys": [\n{},]}'),
            ('keys[0] has no "crv"', key_set({"kty": "EC", "Crv": "P-256"})),
            ("jwks_uri", b'{"jwks_uri": "x"}'),
            ("no public key", key_set({"kty": "oct", "k": "AA"})),
            ("keys[0].n has 1024 bits", key_set(public("weak", weak))),
            ("keys[0] is not a sound key", key_set(public("rsa", e="AQ"))),
            ("keys[0] is not a sound key", key_set(public("ec", x=base64.urlsafe_b64encode(b"x" * 32).decode()))),
            ("keys[0].x is not base64url", key_set(public("ec", x="!"))),
            ("keys[0] is a private key", key_set(ECAlgorithm.to_jwk(KEYS["ec"], as_dict=True))),
            ("keys[1].kid", key_set(public("ec"), public("ec", KEYS["next"]))),
            ("more than 100 keys", key_set(*[public("ec")] * 101)),
            ("more than 1 MiB", b" " * 2_000_000),
        ]:
            with self.subTest(message):
                self.assert_does_not_start(message, *self.options(self.file("keys.json", contents)))
        for message, self.published in [("404", (404, b"")), ("more than 1 MiB", (200, b" " * 2_000_000))]:
            self.assert_does_not_start(message, *self.options())
        self.assert_does_not_start("not a regular file", *self.options(self.server.directory))
        self.assert_does_not_start("needs all of", *self.options()[:4])
        self.assert_does_not_start("--audience is empty", *self.options(), "--audience", "")
        self.provider.stop()
        self.assert_does_not_start("could not be fetched", *self.options())
