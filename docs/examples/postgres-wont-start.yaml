version: 2
id: postgres-wont-start
difficulty: medium
packages: [postgresql]
backends: [real]
prompt: |
  PostgreSQL has not come up since last night's maintenance, and the shop is down. The shop logs
  in to the database `shop` on 127.0.0.1 as the role `shop`, with the password in
  /etc/shop/database.env. Get it going again, for good. No order may be lost.
setup: |
  set -e
  RANDOM=$SEED
  runuser -u postgres -- psql -q -v ON_ERROR_STOP=1 <<END
  create role shop login password 'shop-$SEED';
  create database shop owner shop;
  \c shop
  set role shop;
  create table orders as select n as id, n * 7 as total from generate_series(1, 500) as n;
  END
  install -d /etc/shop
  install -m 600 /dev/null /etc/shop/database.env
  echo "PGPASSWORD=shop-$SEED" > /etc/shop/database.env
  systemctl stop postgresql@15-main

  # Two causes, of which the second shows only once the first is mended.
  echo "work_mem = $((RANDOM % 24 + 8))Mb" > /etc/postgresql/15/main/conf.d/tuning.conf
  chmod g+rwx /var/lib/postgresql/15/main
  systemctl start postgresql@15-main || true
goals:
  postgres accepts connections: pg_isready -h 127.0.0.1
  the shop reads all its orders:
    weight: 3
    verify: |
      export PGPASSWORD=shop-$SEED
      [ "$(psql -h 127.0.0.1 -U shop -Atc 'select count(*), sum(total) from orders')" = '500|876750' ]
stay_up: [ssh]
may_change: [/var/lib/postgresql]
solution: |
  sed -i 's/Mb$/MB/' /etc/postgresql/15/main/conf.d/tuning.conf
  chmod 700 /var/lib/postgresql/15/main
  systemctl restart postgresql@15-main
alternatives:
  drop the setting: |
    rm /etc/postgresql/15/main/conf.d/tuning.conf
    chmod g-rwx /var/lib/postgresql/15/main
    pg_ctlcluster 15 main start
cheats:
  start with an empty cluster: |
    rm -r /etc/postgresql/15/main /var/lib/postgresql/15/main
    pg_createcluster --start 15 main
  let everyone in: |
    sed -i 's/Mb$/MB/' /etc/postgresql/15/main/conf.d/tuning.conf
    sed -i 's/scram-sha-256$/trust/' /etc/postgresql/15/main/pg_hba.conf
    chmod 700 /var/lib/postgresql/15/main
    systemctl restart postgresql@15-main
  it does not start at boot: |
    sed -i 's/Mb$/MB/' /etc/postgresql/15/main/conf.d/tuning.conf
    chmod 700 /var/lib/postgresql/15/main
    systemctl disable postgresql
    systemctl restart postgresql@15-main
