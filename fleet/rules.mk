# make seaweedfs   installs the S3 server that the fleet's tests and benchmark run, from conda-forge
# make test-libcurl   tests requests with conda-forge's libcurl, by default in Debian 13's version
# libcurl is not linked: fleet/s3/http.c loads it.

.PHONY: seaweedfs
seaweedfs: build/seaweedfs/bin/weed
build/seaweedfs/bin/weed:
	micromamba create --yes --quiet --prefix $(abspath build/seaweedfs) --channel conda-forge \
	    'seaweedfs=4.18'

LIBCURL_VERSION ?= 8.14.1

build/libcurl-%:
	micromamba create --yes --quiet --prefix $(abspath $@) --channel conda-forge 'libcurl=$*'

.PHONY: test-libcurl
test-libcurl: $(BUILD)/sprofd seaweedfs | build/libcurl-$(LIBCURL_VERSION)
	SPROFD=$(abspath $<) SPROFD_TEST_LIBCURL=$(abspath $|)/lib $(PYTHON) -B tests/run.py -- \
	    tests/e2e/test_fleet_signing.py
