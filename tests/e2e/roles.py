"""A stand-in on loopback for the service that trades identity tokens for a role's keys."""

import contextlib
import http.server
import json
import threading
import time
import urllib.parse

ROLE, TOKEN = "arn:aws:iam::000000000000:role/test", "header.claims+more/signature="


@contextlib.contextmanager
def token_service(key, secret, session=""):
    """Gives its URL. It grants the keys for ROLE and TOKEN, and refuses any other request."""
    expected = {"Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15", "RoleArn": ROLE,
                "RoleSessionName": "sprofd", "WebIdentityToken": TOKEN}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"])).decode()
            granted = dict(urllib.parse.parse_qsl(form)) == expected
            keys = {"AccessKeyId": key, "SecretAccessKey": secret, "SessionToken": session,
                    "Expiration": float(int(time.time()) + 3600)}
            result = {"AssumeRoleWithWebIdentityResult": {"Credentials": keys}}
            reply = {"AssumeRoleWithWebIdentityResponse": result}
            self.send_response(200 if granted else 403)
            self.end_headers()
            self.wfile.write(json.dumps(reply if granted else {"Error": {"Message": "Not authorized"}}).encode())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
