# A GitHub Actions workflow for the Make recipe. The runner needs sprofd, clang and make.
name: release
on:
  push:
    branches: [main]
concurrency: release
permissions:
  contents: read
jobs:
  build:
    runs-on: self-hosted
    env:
      PROFILES: s3://profiles/prod
    steps:
      - uses: actions/checkout@v4
      - name: Restore the binaries of earlier releases
        uses: actions/cache@v4
        with:
          path: releases
          key: releases-${{ github.run_id }}
          restore-keys: releases-
      - name: Make the profile
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.PROFILES_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.PROFILES_SECRET }}
        run: |
          mkdir -p releases
          sprofd dump --from "$PROFILES" --service shop --since 7d --builds releases --optional -o shop.prof
      - name: Build
        run: make
      - name: Check that the profile still fits
        run: |
          if [ -e shop.prof ]; then
            sprofd check --binary shop shop.prof || echo "::warning::shop.prof is thin or stale"
          fi
      - name: Keep the debug info, and strip what is deployed
        run: |
          cp shop "releases/shop-$GITHUB_RUN_ID"
          install -D -s shop deploy/shop
      - uses: actions/upload-artifact@v4
        with:
          name: shop
          path: deploy/shop
