#!/bin/sh
# A credential_process that trades an identity token for the keys of an AWS role.
set -eu

# The token goes from its file to curl, and the keys through a pipe: no command line shows either.
reply=$(curl --silent --show-error --fail-with-body --max-time 20 \
    --header 'Accept: application/json' \
    --data 'Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleSessionName=sprofd' \
    --data-urlencode "RoleArn=${AWS_ROLE_ARN:?}" \
    --data-urlencode "WebIdentityToken@${AWS_WEB_IDENTITY_TOKEN_FILE:?}" \
    "${AWS_ENDPOINT_URL_STS:?}") || {
    printf '%s' "$reply" | jq --raw-output '.Error.Message' >&2
    exit 1
}

printf '%s' "$reply" | jq --exit-status '
    .AssumeRoleWithWebIdentityResponse.AssumeRoleWithWebIdentityResult.Credentials | objects
    | {Version: 1, AccessKeyId, SecretAccessKey, SessionToken, Expiration: (.Expiration | floor | todate)}'
