# jq's jobs. Each input document is one job, and its shape says which.

def traffic:
  { sections: (group_by(.path | split("/")[1])
               | map({name: .[0].path, hits: length, mean: (map(.millis) | add / length)})
               | sort_by(-.hits) | .[:5]),
    errors: (map(select(.status >= 400 and (.cached | not)) | "\(.status) \(.path)")
             | unique | length),
    bytes: (reduce .[] as $request ({}; .[$request.user // "nobody"] += $request.headers.length)
            | to_entries | max_by(.value)),
    export: (map([.time, .path, .headers.agent] | @csv | length) | add) };

def depth: 1 + ([.needs[] | depth] | max // 0);

def inventory:
  [.[] | recurse(.needs[])] as $all
  | { deepest: (map(depth) | max),
      newest: ($all | sort_by(.version) | .[-3:] | map(.name + "-" + (.version | map(tostring) | join(".")))),
      keywords: ([$all[].keywords[]] | group_by(.) | map({key: .[0], value: length}) | from_entries | length),
      large: ($all | map(select(.size > 4000 and (.summary | contains("an"))) | del(.needs)) | tojson | length),
      running: ([foreach $all[] as $package (0; . + $package.size; select(. % 7 == 0))] | length),
      strings: ([.[:40] | .. | strings | ascii_upcase | length] | add) };

if has("requests") then .requests | traffic else .packages | inventory end
