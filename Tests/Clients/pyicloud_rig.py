"""Joins an unmodified pyicloud to `zonelog serve` over TLS."""

import base64
import os
import subprocess
import unittest
import uuid

import requests
from pyicloud.common.cloudkit import CKErrorItem, CKModifyOperation, CKZoneIDReq, CKZoneModifyOperation
from pyicloud.common.cloudkit.client import CloudKitApiError, CloudKitContainerClient

from served import Served

CONTAINER = "/database/1/iCloud.org.example.tests/development"


def openssl(*arguments, input=None):
    return subprocess.run(["openssl", *arguments], input=input, capture_output=True, check=True).stdout


def base64_text(data):
    return base64.b64encode(data).decode()


def field(type, value):
    return {"type": type, "value": value}


def operation(kind, name, *, type="Note", tag=None, parent=None, **fields):
    """A plain string or integer stands for a field of that type."""
    types = {str: "STRING", int: "INT64"}
    fields = {key: field(types[v.__class__], v) if v.__class__ in types else v for key, v in fields.items()}
    record = {"recordName": name, "recordType": type, "recordChangeTag": tag, "fields": fields}
    return CKModifyOperation(operationType=kind, record={**record, "parent": parent and {"recordName": parent}})


def values(record):
    return {key: wrapper.value for key, wrapper in record.fields.items()}


class ServedOverTLS(Served):
    def start(self):
        self.certificate, key = os.path.join(self.directory, "cert.pem"), os.path.join(self.directory, "key.pem")
        openssl(
            *"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=127.0.0.1".split(),
            *["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.certificate],
        )
        self.api_token = self.run("credential", "api")
        super().start("--tls-cert", self.certificate, "--tls-key", key)

    def session(self):
        session = requests.Session()
        # Otherwise the environment could name a proxy, or a CA bundle that takes the certificate's place.
        session.trust_env = False
        session.verify = self.certificate
        return session

    def client(self, session, user_token, database="private", api_token=None):
        tokens = {"ckAPIToken": api_token or self.api_token}
        if user_token:
            tokens["ckWebAuthToken"] = user_token
        return CloudKitContainerClient(f"{self.url}{CONTAINER}/{database}", session, tokens, validation_extra="allow")


class ServerTest(unittest.TestCase):
    """Each class has a server. Each test is a new user, with an empty zone."""

    @classmethod
    def setUpClass(cls):
        cls.server = ServedOverTLS()
        cls.addClassCleanup(cls.server.close)
        cls.server.start()

    def setUp(self):
        self.session = self.server.session()
        self.addCleanup(self.session.close)
        self.user, self.user_token = self.new_user()
        self.client = self.server.client(self.session, self.user_token)
        self.zone = self.create_zone("Notes")

    def new_user(self):
        name = f"user-{uuid.uuid4().hex}"
        return name, self.server.run("credential", "user", name)

    def modify_zone(self, kind, name):
        change = CKZoneModifyOperation(operationType=kind, zone={"zoneID": {"zoneName": name}})
        (zone,) = self.client.zones_modify([change]).zones
        return zone

    def create_zone(self, name):
        self.modify_zone("create", name)
        return CKZoneIDReq(zoneName=name)

    def modify(self, *operations, zone=None, atomic=None):
        return self.client.modify(operations=list(operations), zone_id=zone or self.zone, atomic=atomic).records

    def save(self, *arguments, **keywords):
        (record,) = self.modify(operation(*arguments, **keywords))
        return record

    def refused(self, *operations, atomic=None):
        """The items of a modify that pyicloud has to raise an error for."""
        with self.assertRaisesRegex(CloudKitApiError, "CloudKit rejected") as raised:
            self.modify(*operations, atomic=atomic)
        return raised.exception.payload["records"]

    def fetch(self, name):
        (record,) = self.client.lookup([name], zone_id=self.zone).records
        return record

    def assert_absent(self, name):
        item = self.fetch(name)
        self.assertIsInstance(item, CKErrorItem)
        self.assertEqual((item.recordName, item.serverErrorCode), (name, "NOT_FOUND"))
