"""`serve --webhook`, checked by the Standard Webhooks project's own library."""

import base64
import os
import ssl
import subprocess
import threading

from standardwebhooks import Webhook, WebhookVerificationError

from loopback import PATIENCE, LoopbackTest

USER = 'zoë "\r\nX: y'


def new_secret():
    return "whsec_" + base64.b64encode(os.urandom(32)).decode()


class WebhookTests(LoopbackTest):
    def setUp(self):
        super().setUp()
        self.secret, self.received, self.replies = new_secret(), [], []
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.addCleanup(self.may_answer.set)
        self.receiver = self.listen(self.receive)
        self.token = self.server.run("credential", "user", USER)

    def receive(self, headers, body):
        self.received.append((headers, body))
        self.may_answer.wait(PATIENCE)
        return self.replies.pop(0) if self.replies else (204, b"")

    def start(self, secret_file=None):
        path = self.file("secret", secret_file or self.secret.encode() + b"\n")
        self.server.start("--webhook", self.receiver.url + "hook?key=HIDDEN", "--webhook-secret-file", path)

    def subscribe(self):
        subscription = {
            "subscriptionID": "notes",
            "subscriptionType": "query",
            "query": {"recordType": "Note"},
            "firesOn": ["create"],
            "zoneID": {"zoneName": "_defaultZone"},
        }
        body = {"operations": [{"operationType": "create", "subscription": subscription}]}
        self.assertNotIn("serverErrorCode", self.call("subscriptions/modify", self.token, body).text)

    def save(self, name):
        body = {"operations": [{"operationType": "create", "record": {"recordType": "Note", "recordName": name}}]}
        self.assertNotIn("serverErrorCode", self.call("records/modify?deviceID=phone", self.token, body).text)

    def notifications(self):
        verified = [Webhook(self.secret).verify(body, headers) for headers, body in list(self.received)]
        return [notification for message in verified for notification in message["notifications"]]

    def names(self):
        return [notification["recordName"] for notification in self.notifications()]

    def test_a_message_is_signed_by_each_secret_of_a_windows_file(self):
        other = new_secret()
        self.start(f"{other}\r\n{self.secret}\r\n".encode("utf-16"))
        self.subscribe()
        self.save("é\n")
        self.eventually(self.notifications)
        zone = {"zoneName": "_defaultZone", "ownerRecordName": USER, "zoneType": "DEFAULT_ZONE"}
        expected = {"user": USER, "database": "private", "subscriptionID": "notes", "zoneID": zone}
        expected |= {"recordName": "é\n", "reason": "created", "skippedDevice": "phone"}
        headers, body = self.received[0]
        self.assertEqual(Webhook(other).verify(body, headers), {"notifications": [expected]})
        self.assertEqual(self.notifications(), [expected])
        with self.assertRaises(WebhookVerificationError):
            Webhook(new_secret()).verify(body, headers)

    def test_an_outage_and_a_kill_lose_nothing(self):
        self.receiver.stop()
        self.start()
        self.subscribe()
        for name in "abc":
            self.save(name)
        self.eventually(lambda: "The webhook failed" in self.errors())
        self.assertFalse(self.has_metric("webhook_backlog 0"))
        self.server.process.kill()
        self.server.stop()

        chunked = b"HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\nTrailer: x\r\n\r\n"
        self.replies = [(None, b"HTTP/1.1 503 Cut short\r\nX: y\r\n"), (None, chunked)]
        self.receiver.start()
        self.start()
        self.eventually(lambda: self.has_metric("webhook_backlog 0"))
        self.assertEqual(self.names(), list("abcabc"))
        self.assertEqual(len({headers["webhook-id"] for headers, _ in self.received}), 1)
        self.assertEqual(self.server.stop(), 0)

        self.received.clear()
        self.start()
        self.save("d")
        self.eventually(self.names)
        self.assertEqual(self.names(), ["d"])
        for hidden in ("HIDDEN", self.secret[6:]):
            self.assertNotIn(hidden, self.errors() + self.server.run("export"))

    def test_a_receiver_that_hangs_holds_up_neither_writes_nor_stopping(self):
        self.may_answer.clear()
        self.start()
        self.subscribe()
        self.save("first")
        self.eventually(self.names)
        for number in range(20):
            self.save(f"n{number}")
        self.assertEqual(self.server.stop(), 0)
        self.assertEqual(set(self.names()), {"first"})

    def test_https_needs_a_trusted_certificate(self):
        key, certificate = self.file("key.pem", b""), self.file("certificate.pem", b"")
        command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        self.receiver = self.listen(self.receive, tls)
        self.start()
        self.subscribe()
        self.save("a")
        self.eventually(lambda: "certificate" in self.errors())
        self.server.stop()
        self.assertEqual(self.received, [])

        self.server.environment = {**os.environ, "SSL_CERT_FILE": certificate}
        self.start()
        self.eventually(lambda: self.names() == ["a"])

    def test_mistakes_stop_it_at_the_start(self):
        url, good = self.receiver.url, self.file("good", self.secret.encode())
        for message, hook, path in [
            ("takes a URL", "ftp://127.0.0.1/", good),
            ("Could not open", url, good + "-missing"),
            ("needs 24 to 64", url, self.file("short", b"whsec_c2hvcnQ=")),
            ("has more than", url, self.file("large", b"A" * 100_000)),
        ]:
            with self.subTest(message):
                self.assert_does_not_start(message, "--webhook", hook, "--webhook-secret-file", path)
        self.assert_does_not_start("Give both", "--webhook", url)
