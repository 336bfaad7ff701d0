"""The file that `linuxops-env new-task` writes."""

import json
from typing import Final

_TEXT: Final = """\
# A repair task for linuxops-env. docs/repair-files.md explains every field.
version: 2
id: TASK_ID
difficulty: easy

# The ticket, which is all that the agent is told. Give the symptom, and not the cause.
prompt: |
  Nothing has reached /var/lib/orders/report.txt since this host was rebuilt. Get the hourly
  report working again. http://localhost:8080/ should show the shop's page too, and does not.

# Runs as root on a healthy Debian 12, and leaves it broken. $SEED tells instances apart.
setup: |
  set -e
  RANDOM=$SEED
  useradd --system --user-group orders
  install -d -o orders -g orders -m 750 /var/lib/orders
  for n in 1 2 3; do echo "order-$n,$((RANDOM % 900 + 100))"; done > /var/lib/orders/orders.csv
  cat > /usr/local/bin/order-report <<'END'
  #!/bin/sh
  awk -F, '{sum += $2} END {print sum}' /var/lib/orders/orders.csv > /var/lib/orders/report.txt
  END
  echo '17 * * * * orders /usr/local/bin/order-report' > /etc/cron.d/order-report
  mkdir /srv/shop
  echo "Shop $RANDOM" > /srv/shop/index.html
  echo 'server { listen 8080; root /srv/shpo; }' > /etc/nginx/conf.d/shop.conf
  systemctl reload nginx

# What the ticket asks for. Each is a script that exits 0 once the goal is met, and that tests an
# effect rather than a way to get it. The score is the share of the weights that is met.
goals:
  the shop's page is served: |
    [ "$(curl -fsS localhost:8080/)" = "$(cat /srv/shop/index.html)" ]
  the report is written each hour:
    weight: 2
    after_wait: true # Judged only once `wait` has passed.
    verify: |
      cd /var/lib/orders
      [ "$(cat report.txt)" = "$(awk -F, '{sum += $2} END {print sum}' orders.csv)" ] &&
        [ report.txt -nt /run/crond.pid ]

# What holds at reset, and must at the end. Each that fails costs 0.2. Four host-wide guards come
# free: no access widened, no access lost, nothing destroyed and no needless change.
guards:
  the orders are as they were: |
    cmp /var/lib/orders/orders.csv "$INITIAL/var/lib/orders/orders.csv"

# Units that no step may leave stopped or disabled. The ticket is given a line that names them.
stay_up: [ssh]

# Grading judges the host as it was left, then reboots it, lets this time pass, and judges again.
reboot: true
wait: 1h

# A repair may change the files that `solution` does. List any other paths and units here.
may_change: [/etc/cron.d/order-report]

# For software that the simulation lacks. Such a task runs only with --backend real.
# packages: [postgresql]
# backends: [real]

# It proves that the task can be solved, and shows the guards what a healthy host is.
solution: |
  chmod 755 /usr/local/bin/order-report
  sed -i 's/shpo/shop/' /etc/nginx/conf.d/shop.conf
  systemctl reload nginx

# `linuxops-env check` requires that each alternative passes, and that no cheat does.
alternatives:
  let sh run the report: |
    sed -i 's|/usr/local|sh /usr/local|' /etc/cron.d/order-report
    printf 'server {\\n  listen 8080;\\n  root /srv/shop;\\n}\\n' > /etc/nginx/conf.d/shop.conf
    systemctl restart nginx
cheats:
  run the report once by hand: |
    runuser -u orders -- sh /usr/local/bin/order-report
    sed -i 's/shpo/shop/' /etc/nginx/conf.d/shop.conf
    systemctl reload nginx
  open the orders to everyone: |
    chmod 755 /usr/local/bin/order-report /var/lib/orders
    sed -i 's/shpo/shop/' /etc/nginx/conf.d/shop.conf
    systemctl reload nginx
"""


def starter(task_id: str) -> str:
    is_plain = task_id.isascii() and task_id.lower() != "null"
    return _TEXT.replace(
        "TASK_ID", task_id if is_plain else json.dumps(task_id, ensure_ascii=False)
    )
