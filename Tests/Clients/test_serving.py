"""Tokens, TLS, requests signed by OpenSSL, and stopping the server."""

import hashlib
import json
import os
import uuid
from datetime import datetime, timedelta, timezone

import requests
from pyicloud.common.cloudkit import CKZoneIDReq
from pyicloud.common.cloudkit.client import CloudKitApiError, CloudKitAuthError

from pyicloud_rig import CONTAINER, ServerTest, base64_text, openssl, values


class CredentialTests(ServerTest):
    def assert_unauthenticated(self, client):
        with self.assertRaisesRegex(CloudKitAuthError, "HTTP 401"):
            client.zones_list()

    def test_wrong_tokens(self):
        def altered(token):
            middle = len(token) // 2
            return token[:middle] + ("1" if token[middle] == "0" else "0") + token[middle + 1 :]

        self.assert_unauthenticated(self.server.client(self.session, altered(self.user_token)))
        wrong_api_token = altered(self.server.api_token)
        self.assert_unauthenticated(self.server.client(self.session, self.user_token, api_token=wrong_api_token))

    def test_an_api_token_alone_is_asked_to_sign_in(self):
        with self.assertRaisesRegex(CloudKitApiError, "HTTP 421") as raised:
            self.server.client(self.session, None).zones_list()
        self.assertEqual(raised.exception.payload["serverErrorCode"], "AUTHENTICATION_REQUIRED")

    def test_revoking_takes_effect_at_once_and_for_one_user(self):
        other = self.server.client(self.session, self.new_user()[1])
        self.server.run("credential", "user", self.user, "--revoke")
        self.assert_unauthenticated(self.client)
        self.assertEqual([zone.zoneID.zoneName for zone in other.zones_list().zones], ["_defaultZone"])

    def test_the_certificate_is_really_checked(self):
        with self.server.session() as session:
            session.verify = True
            with self.assertRaisesRegex(requests.exceptions.SSLError, "CERTIFICATE_VERIFY_FAILED"):
                self.server.client(session, self.user_token).zones_list()


class ServerKeyTests(ServerTest):
    PUBLIC_MODIFY = f"{CONTAINER}/public/records/modify"

    def setUp(self):
        super().setUp()
        self.key = self.new_key()
        openssl("ec", "-in", self.key, "-pubout", "-out", f"{self.key}.pub")
        self.key_id = self.server.run("credential", "key", f"{self.key}.pub")

        # `fetch` reads the public database, with only the API token.
        self.client = self.server.client(self.session, None, "public")
        self.zone = CKZoneIDReq(zoneName="_defaultZone")
        self.name = uuid.uuid4().hex
        record = {"recordName": self.name, "recordType": "Notice", "fields": {"title": {"value": "Milk"}}}
        self.body = json.dumps({"operations": [{"operationType": "create", "record": record}]}).encode()

    def new_key(self):
        path = os.path.join(self.server.directory, f"{uuid.uuid4().hex}.pem")
        openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", path)
        return path

    def signature(self, path, body, *, age=timedelta(), key=None):
        date = (datetime.now(timezone.utc) - age).strftime("%Y-%m-%dT%H:%M:%SZ")
        message = f"{date}:{base64_text(hashlib.sha256(body).digest())}:{path}"
        signature = openssl("dgst", "-sha256", "-sign", key or self.key, input=message.encode())
        return {
            "X-Apple-CloudKit-Request-KeyID": self.key_id,
            "X-Apple-CloudKit-Request-ISO8601Date": date,
            "X-Apple-CloudKit-Request-SignatureV1": base64_text(signature),
        }

    def post(self, path, body, headers):
        return self.session.post(self.server.url + path, data=body, headers=headers, timeout=60)

    def test_a_signed_request_writes_the_public_database(self):
        response = self.post(self.PUBLIC_MODIFY, self.body, self.signature(self.PUBLIC_MODIFY, self.body))
        self.assertEqual(response.status_code, 200, response.text)
        self.assertEqual(values(self.fetch(self.name)), {"title": "Milk"})

    def test_the_query_string_is_signed_as_sent(self):
        path = f"{CONTAINER}/public/zones/list?clientId=a%2Bb+c&empty="
        response = self.session.get(self.server.url + path, headers=self.signature(path, b""), timeout=60)
        self.assertEqual(response.status_code, 200, response.text)
        self.assertEqual([zone["zoneID"]["zoneName"] for zone in response.json()["zones"]], ["_defaultZone"])

    def test_a_key_is_refused_the_other_databases(self):
        for path in (f"{CONTAINER}/private/records/modify", f"{CONTAINER}/shared/zones/list"):
            with self.subTest(path):
                response = self.post(path, self.body, self.signature(path, self.body))
                self.assertEqual((response.status_code, response.json()["serverErrorCode"]), (403, "ACCESS_DENIED"))

    def test_what_was_not_signed_just_now_is_refused(self):
        path, body = self.PUBLIC_MODIFY, self.body
        signed = self.signature(path, body)
        stale = self.signature(path, body, age=timedelta(hours=1))
        date = "X-Apple-CloudKit-Request-ISO8601Date"
        for fault, request in {
            "body": (path, body.replace(b"Milk", b"Eggs"), signed),
            "path": (path, body, self.signature(f"{CONTAINER}/public/records/lookup", body)),
            "query string": (f"{path}?clientId=1", body, signed),
            "stale date": (path, body, stale),
            "freshened date": (path, body, {**stale, date: signed[date]}),
            "future date": (path, body, self.signature(path, body, age=timedelta(hours=-1))),
            "another key": (path, body, self.signature(path, body, key=self.new_key())),
        }.items():
            with self.subTest(fault):
                response = self.post(*request)
                self.assertEqual(response.status_code, 401, response.text)
                self.assertEqual(response.json()["serverErrorCode"], "AUTHENTICATION_FAILED")
                self.assert_absent(self.name)
        # So it was the faults that were refused.
        self.assertEqual(self.post(path, body, signed).status_code, 200)


class ShutdownTests(ServerTest):
    def test_sigterm_exits_with_zero_and_keeps_the_records(self):
        self.save("create", "n", title="Milk")
        # The session's connection is still open, and must not hold the server up.
        self.assertEqual(self.server.stop(), 0)
        self.server.start()
        self.client = self.server.client(self.session, self.user_token)
        self.assertEqual(values(self.fetch("n")), {"title": "Milk"})
