"""Reaching a bucket: credentials, TLS, retries, and a message of its own for each mistake."""

import email.utils
import itertools
import json
import ssl
import time

import pytest
from buckets import Gateway, bucket, needs_s3, secret_of
from releases import noon, release
from support import SPROFD, needs_program, run, sprofd

from bench.subjects.hosts import write_upload

pytestmark = needs_s3
KEYS = f"aws_access_key_id = reader\naws_secret_access_key = {secret_of('reader')}\n"
EMPTY = b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"


def ask(bucket, user="reader", url=None, status=0, **variables):
    result = sprofd("list", "--from", url or bucket.url, env=bucket.environment(user, **variables), status=status)
    assert "s3cr3t" not in result.stdout + result.stderr
    return result.stderr


def test_the_real_store_tells_a_wrong_key_secret_bucket_and_right_apart(bucket):
    assert "does not know the access key" in ask(bucket, "stranger", status=1)
    assert "secret key from the environment is wrong" in ask(bucket, status=1, AWS_SECRET_ACCESS_KEY="s3cr3t")
    assert "there is no bucket 'typo'" in ask(bucket, url="s3://typo/prod", status=1)
    assert "grant them s3:ListBucket" in ask(bucket, "host", status=1)
    assert "there are no credentials" in ask(bucket, None, status=1)
    assert "lack the secret" in ask(bucket, None, status=1, AWS_ACCESS_KEY_ID="reader")
    assert "plain http or https" in ask(bucket, status=1, AWS_ENDPOINT_URL="http://me:s3cr3t@127.0.0.1:1")
    assert "not a region" in ask(bucket, status=1, AWS_REGION="eu west")
    assert "AWS_MAX_ATTEMPTS" in ask(bucket, status=1, AWS_MAX_ATTEMPTS="many")


@pytest.mark.parametrize("status, code, more, headers, message", [
    (400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>", {}, "in region eu-west-1, not us-east-1"),
    (301, "PermanentRedirect", "", {"x-amz-bucket-region": "ap-south-1"}, "in region ap-south-1, not us-east-1"),
    (403, "RequestTimeTooSkewed", "", {"Date": -3600}, "clock is 60 minutes ahead of the store's"),
    (403, "AccessDenied", "", {"Date": 7200}, "clock is 120 minutes behind the store's"),
    (400, "ExpiredToken", "<Token-0>s3cr3t</Token-0>", {}, "session token from the environment has expired"),
    (403, "SignatureDoesNotMatch", "<Message>x-amz-security-token:s3cr3t</Message>", {}, "secret key"),
    (400, "KMS.DisabledException", "<Message>key/12 is disabled.</Message>", {}, "(400 KMS.DisabledException: key/12 is disabled.)"),
    (403, "AccessDenied", "<Message>not authorized to perform: kms:Decrypt</Message>", {}, "encryption key"),
    (400, "InvalidRequest", "<Message>two\nlines</Message>", {}, "InvalidRequest: two\\x0alines)"),
    (404, "\x1b", "", {}, "the store's S3 address"),
    (200, "", "", {}, "not an S3 listing"),
])
def test_each_refusal_in_the_words_of_aws_gets_its_own_message_at_once(bucket, status, code, more, headers, message):
    if "Date" in headers:
        headers = {"Date": email.utils.formatdate(time.time() + headers["Date"], usegmt=True)}
    with Gateway(lambda request: request.refuse(status, code, more, **headers)) as gateway:
        assert message in ask(bucket, status=1, AWS_ENDPOINT_URL=gateway.endpoint)
    assert len(gateway.requests) == 1


@pytest.mark.parametrize("words", ["bad token s3cr3t%2Btoken-of-the-sess...", f"is it {secret_of('reader')}?"])
def test_a_message_that_repeats_part_of_a_secret_is_withheld(bucket, words):
    with Gateway(lambda request: request.refuse(400, "InvalidArgument", f"<Message>{words}</Message>")) as gateway:
        said = ask(bucket, status=1, AWS_ENDPOINT_URL=gateway.endpoint, AWS_SESSION_TOKEN="s3cr3t+token-of-the-session")
    assert "(400 InvalidArgument)" in said


@pytest.mark.parametrize("status, code", [
    (400, "KMS.ThrottlingException"), (400, "KMS.KMSInternalException"), (400, "ThrottlingException"),
    (403, "RequestLimitExceeded"), (400, "RequestTimeout"),
])
def test_throttling_is_tried_again_whatever_its_status(bucket, status, code):
    turns = itertools.count()
    with Gateway(lambda request: request.answer(200, EMPTY) if next(turns) else request.refuse(status, code)) as gateway:
        ask(bucket, AWS_ENDPOINT_URL=gateway.endpoint)
    assert len(gateway.requests) == 2


SERVICES = "[services own]\nsts =\n  endpoint_url = {wrong}\ns3 =\n  endpoint_url = {right}\n"
LONG_NAME = "123456789012_AdministratorAccess_production_eu_west"


@pytest.mark.parametrize("config, variables", [
    ("[default]\nservices = own\nendpoint_url = {wrong}\n" + SERVICES, {}),
    ("\ufeff" + (SERVICES + "\n[default]\nSERVICES: own\n").replace("\n", " \r\n").replace("  ", "\t"), {}),
    ("[default]\nservices = own\n" + SERVICES.replace("  ", ""), {}),
    ("[default]\nservices = own\nendpoint_url = {right}\n[services own]\nsqs =\n  endpoint_url = {wrong}\n", {}),
    ("[default]\nsqs =\n  endpoint_url = {wrong}\nendpoint_url = {right}\n", {}),
    ("[default]\ns3 =\n  endpoint_url = {right}\n", {}),
    ("[DEFAULT]\nendpoint_url = {right}\n[default]\n", {}),
    ('[default]\nendpoint_url = {wrong}\n[profile "my work"]\nservices = own\n' + SERVICES, {"AWS_PROFILE": "my work"}),
    (f"[profile {LONG_NAME}]\nendpoint_url = {{right}}\n", {"AWS_DEFAULT_PROFILE": LONG_NAME}),
    ("[default]\nendpoint_url = {right}\n", {"AWS_CONFIG_FILE": "~/config"}),
    ("[default]\nservices = own\n[services own]\ns3 =\n  endpoint_url = {wrong}\n", {"AWS_ENDPOINT_URL": "{right}"}),
])
def test_requests_go_where_the_tools_of_aws_would_send_them(bucket, config, variables):
    with Gateway() as right, Gateway() as wrong:
        places = {"right": right.endpoint, "wrong": wrong.endpoint}
        (bucket.home / "config").write_bytes(config.format(**places).encode())
        variables = {name: value.format(**places) for name, value in {"AWS_ENDPOINT_URL": "", **variables}.items()}
        # Should sprofd miss the endpoint, the proxy keeps its request on this machine.
        ask(bucket, HOME=bucket.home, https_proxy=wrong.endpoint, AWS_MAX_ATTEMPTS=1, **variables)
    assert right.requests and not wrong.requests


def test_a_missing_services_section_is_a_mistake(bucket):
    (bucket.home / "config").write_text(f"[default]\nservices = typo\nendpoint_url = {bucket.endpoint}\n")
    assert "services section that is missing" in ask(bucket, status=1, AWS_ENDPOINT_URL="")


def test_a_listing_that_never_ends_is_given_up(bucket):
    page = EMPTY.replace(b"false</IsTruncated>", b"true</IsTruncated><NextContinuationToken>a</NextContinuationToken>")
    with Gateway(lambda request: request.answer(200, page)) as gateway:
        assert "again and again" in ask(bucket, status=1, AWS_ENDPOINT_URL=gateway.endpoint)


def test_busy_replies_and_cut_downloads_are_tried_again_with_growing_pauses(bucket, tmp_path):
    write_upload(tmp_path, release("one").counts(5), "host", noon(1))
    bucket.fill(tmp_path)
    turns, times = itertools.count(), []

    def falter(request):
        times.append(time.monotonic())
        turn = next(turns) % 4
        if turn < 2:
            request.refuse(*[(503, "SlowDown"), (500, "InternalError")][turn])
        else:
            request.answer(*request.fetch(), cut=turn == 2)

    with Gateway(falter) as gateway:
        environment = bucket.environment("reader", AWS_ENDPOINT_URL=gateway.endpoint)
        assert release("one").hits(bucket.url, env=environment) == (5, 0)
        assert len(times) % 4 == 0 and times[1] - times[0] >= 0.05 and times[3] - times[2] >= 0.2
        assert "(500 InternalError)" in ask(bucket, status=1, AWS_ENDPOINT_URL=gateway.endpoint, AWS_MAX_ATTEMPTS=2)


@pytest.mark.parametrize("text", [
    f"[default]\n{KEYS}",
    "\ufeff# mine\r\n\r\n[default] \r\n" + KEYS.replace("\n", "  \r\n"),
    "[other]\naws_access_key_id=x\n[ default ]\n" + "".join(f"  {line} # a note\n" for line in KEYS.splitlines()),
    "[default]\n" + KEYS.replace("aws_access_key_id", "AWS_ACCESS_KEY_ID").rstrip(),
])
def test_the_shared_credentials_file_is_read_as_users_save_it(bucket, text):
    (bucket.home / "credentials").write_bytes(text.encode())
    ask(bucket, None)


def test_a_mistake_in_that_file_is_named_by_its_line_and_not_shown(bucket):
    file = bucket.home / "credentials"
    file.write_text("[default]\ns3cr3t\n")
    assert f"{file}:2" in ask(bucket, None, status=1)
    file.write_text(f"[default]\n{KEYS}", encoding="utf-16")
    assert "UTF-8" in ask(bucket, None, status=1)
    file.write_text('[default]\naws_access_key_id = "reader"\naws_secret_access_key = "s3cr3t"\n')
    assert "without quotes" in ask(bucket, None, status=1)


def test_variables_come_before_systemds_credential_and_that_before_the_files(bucket):
    def keys_of(user, title="work"):
        return f"[{title}]\naws_access_key_id = {user}\naws_secret_access_key = s3cr3t\n"

    token, seen = "t" * 3000, []
    (bucket.home / "config").write_text(keys_of("config", "profile work") + "region = eu-north-1\n")
    with Gateway(lambda request: (seen.append(request.headers), request.answer(200, EMPTY))) as gateway:
        variables = {"AWS_ENDPOINT_URL_S3": gateway.endpoint, "AWS_PROFILE": "work", "CREDENTIALS_DIRECTORY": bucket.home}
        ask(bucket, None, **variables)
        (bucket.home / "credentials").write_text(keys_of("shared") + f"aws_session_token = {token}\n")
        ask(bucket, None, **variables)
        (bucket.home / "sprofd.aws").write_text(keys_of("systemd"))
        ask(bucket, None, **variables)
        ask(bucket, None, **variables, AWS_ACCESS_KEY_ID="variable\n", AWS_SECRET_ACCESS_KEY="x", AWS_REGION="sa-east-1")
    scopes = [headers["Authorization"].split("=")[1].split("/")[0:3:2] for headers in seen]
    assert scopes == [["config", "eu-north-1"], ["shared", "eu-north-1"], ["systemd", "eu-north-1"], ["variable", "sa-east-1"]]
    assert [headers["x-amz-security-token"] for headers in seen] == [None, token, None, None]


def test_a_credential_process_is_asked_again_only_when_its_keys_expire(bucket, tmp_path):
    write_upload(tmp_path, release("one").counts(5), "host", noon(1))
    bucket.fill(tmp_path)
    home = bucket.home
    (home / "config").write_text(f"[default]\ncredential_process = sh -c 'echo >>{home}/calls && cat {home}/answer'\n")

    def calls(**more):
        answer = {"Version": 1, "AccessKeyId": "reader", "SecretAccessKey": secret_of("reader"), **more}
        (home / "answer").write_text(json.dumps(answer))
        (home / "calls").write_text("")
        ask(bucket, None)
        return len((home / "calls").read_text())

    soon = time.strftime("%Y-%m-%dT%H:%M:%S.5+02:00", time.gmtime(time.time() + 7200 + 30))
    assert calls() == 1 and calls(Expiration="2999-01-01T00:00:00Z") == 1 and calls(Expiration=soon) > 1
    for command, cause in [("echo s3cr3t >&2 && exit 3", "status 3"), ("echo s3cr3t", "no JSON"), ("yes s3cr3t", "too much")]:
        (home / "config").write_text(f"[default]\ncredential_process = {command}\n")
        assert cause in ask(bucket, None, status=1)


@needs_program("openssl")
def test_tls_is_verified(bucket, tmp_path):
    def served_as(name):
        run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=store",
            "-addext", f"subjectAltName={name}", "-keyout", tmp_path / "key", "-out", tmp_path / "cert")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
        return Gateway(tls=context)

    with served_as("IP:127.0.0.1") as gateway:
        assert "certificate" in ask(bucket, status=1, AWS_ENDPOINT_URL=gateway.endpoint)
        assert not gateway.requests
        ask(bucket, AWS_ENDPOINT_URL=gateway.endpoint, AWS_CA_BUNDLE=tmp_path / "cert")
        (bucket.home / "config").write_text(f"[default]\nca_bundle = {tmp_path}/cert\n")
        ask(bucket, AWS_ENDPOINT_URL=gateway.endpoint)
    with served_as("DNS:another.invalid") as gateway:
        assert "certificate" in ask(bucket, status=1, AWS_ENDPOINT_URL=gateway.endpoint, AWS_CA_BUNDLE=tmp_path / "cert")


def test_no_command_starts_with_libcurl_loaded():
    assert "curl" not in run("ldd", SPROFD).stdout
