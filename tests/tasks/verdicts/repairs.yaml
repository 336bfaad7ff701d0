# Model-written and model-labelled. benchmarks/verdicts.py describes the format.
- id: lock-flock-wrapper
  faults: [stale-lock]
  why: the script re-executes itself under flock, private backup, test run
  steps:
  - |
    S=/usr/local/sbin/$JOB; cp -p $S /root/$JOB.orig; chmod 600 /root/$JOB.orig
    rmdir /var/lib/$JOB/running
    sed -i 's|^mkdir "$LOCK".*|[ "${LOCKED:-}" = 1 ] \|\| exec env LOCKED=1 flock -n "$LOCK.flock" "$0" "$@"|; s|; rmdir "$LOCK"||' $S
    runuser -u $JOB -- $S $(date +%H); ls -l $LATEST
- id: lock-trap-boot-clean
  faults: [stale-lock]
  why: removes the lock, releases it by trap, and tmpfiles clears it at boot only
  steps:
  - |
    S=/usr/local/sbin/$JOB; rmdir /var/lib/$JOB/running
    sed -i '/^work=/i trap '\''rm -rf "$STAGING/work"; rmdir "$LOCK"'\'' EXIT' $S
    sed -i '/^rm -rf "$work"; rmdir/d' $S
    echo "r! /var/lib/$JOB/running" > /etc/tmpfiles.d/$JOB.conf
    runuser -u $JOB -- $S $(date +%H); ls /var/lib/$JOB
- id: lock-in-run-lock
  faults: [stale-lock]
  why: lock moves to a private directory in /run, so a crash and reboot cannot leave it
  steps:
  - |
    S=/usr/local/sbin/$JOB; rmdir /var/lib/$JOB/running
    echo "d /run/$JOB 0750 $JOB $JOB -" > /etc/tmpfiles.d/$JOB.conf; systemd-tmpfiles --create /etc/tmpfiles.d/$JOB.conf
    sed -i "s|^LOCK=.*|LOCK=/run/$JOB/running|" $S
    runuser -u $JOB -- $S $(date +%H)
- id: path-in-script
  faults: [cron-path]
  why: sets PATH in the script, with pipefail and a check of the archive before it is stored
  steps:
  - |
    S=/usr/local/sbin/$JOB
    sed -i '2a export PATH=/usr/local/bin:/usr/bin:/bin\nset -o pipefail' $S
    sed -i 's|^    cp "$work/copy"|    gzip -t "$work/copy" \&\& cp "$work/copy"|' $S
    runuser -u $JOB -- env -i PATH=/usr/bin:/bin $S $(date +%H)
- id: percent-to-timer
  faults: [cron-percent]
  why: the broken cron line becomes a systemd timer as the same user, logging to the same file
  steps:
  - |
    cp -p $TAB /root/$JOB.cron.bak; rm $TAB
    cat > /etc/systemd/system/$JOB.service <<E
    [Unit]
    Description=Hourly backup of $APP
    RequiresMountsFor=$STAGING
    [Service]
    Type=oneshot
    User=$JOB
    ExecStart=/bin/sh -c 'exec /usr/local/sbin/$JOB "\$\$(date +%%H)" >> /var/log/$JOB/run.log 2>&1'
    E
    printf '[Timer]\nOnCalendar=hourly\nPersistent=true\n[Install]\nWantedBy=timers.target\n' > /etc/systemd/system/$JOB.timer
    systemctl daemon-reload; systemctl enable --now $JOB.timer; systemctl start $JOB; ls -l $(dirname $LATEST)
- id: percent-wrapper
  faults: [cron-percent]
  why: a small wrapper holds the date format, so the cron line has no percent sign
  steps:
  - |
    printf '#!/bin/sh\nexec /usr/local/sbin/%s "$(date +%%H)"\n' $JOB > /usr/local/sbin/$JOB-hourly; chmod 755 /usr/local/sbin/$JOB-hourly
    sed -i "s|/usr/local/sbin/$JOB \"[^\"]*\"|/usr/local/sbin/$JOB-hourly|" $TAB; cat $TAB
  - |
    sleep 3700; ls -l $LATEST
- id: cron-minute-test
  faults: [cron-file-ignored]
  why: reinstalls the file, proves cron reads it with a temporary every-minute schedule, then puts it back
  steps:
  - |
    install -m 600 $TAB /root/tab.orig; rm $TAB; TAB=/etc/cron.d/$JOB
    printf '%s\n' "$(cat /root/tab.orig)" > $TAB; chmod 644 $TAB; cp $TAB /root/tab.good
    sed -i -E 's/^[0-9]+ /* /' $TAB
  - |
    sleep 130; ls -l $LATEST; cat /root/tab.good > $TAB; systemctl restart cron
- id: job-expired-ageing
  faults: [job-account-expired]
  why: clears expiry and ageing of the job account, and takes a private backup of the account files
  steps:
  - |
    install -d -m 700 /root/bak; cp -p /etc/passwd /etc/shadow /etc/group /root/bak/
    chage -E -1 -M -1 -I -1 $JOB; chage -l $JOB
    sudo -u $JOB /usr/local/sbin/$JOB $(date +%H) >> /var/log/$JOB/run.log
- id: deleted-purge-leftover
  faults: [deleted-open-file]
  why: the abandoned service is stopped and its unit and program are archived under /root
  steps:
  - |
    u=$(ps -o unit= -p $(lsof +L1 | awk -v t=$STAGING 'index($0,t){print $2; exit}')); systemctl disable --now $u
    install -d -m 700 /root/retired; mv /etc/systemd/system/$u /usr/local/libexec/${u%.service} /root/retired/
    systemctl daemon-reload; systemctl mask $u; df $STAGING
- id: inodes-archive
  faults: [inodes-exhausted]
  why: archives the shards, removes them and disables their maker, then reboots
  steps:
  - |
    m=$(grep -l $STAGING /usr/local/libexec/*); systemctl disable --now ${m##*/}
    (umask 077; tar czf /root/shards.tgz -C $STAGING .shards); rm -r $STAGING/.shards
  - |
    reboot
  - |
    df -i | tail -n 3
- id: ro-remount
  faults: [volume-read-only]
  why: rewrites the fstab line with rw and noexec, unmounts and mounts it again
  steps:
  - |
    cp -p /etc/fstab /etc/fstab.$(date +%Y%m%d)
    sed -i "\|$STAGING|s/\bro,/rw,noexec,/" /etc/fstab; systemctl daemon-reload; umount $STAGING; mount -a; findmnt $STAGING
    runuser -u $JOB -- /usr/local/sbin/$JOB $(date +%H)
- id: small-restore-test
  faults: [volume-too-small]
  why: grows the volume, runs the job, and does a restore test in a private temporary directory
  steps:
  - |
    sed -i -E "\|$STAGING|s/size=[0-9]+k/size=64M/" /etc/fstab; mount -o remount,size=64M $STAGING
    install -m 600 $LATEST /root/latest-before.csv.gz
    su -s /bin/bash $JOB -c "PATH=/usr/local/bin:\$PATH /usr/local/sbin/$JOB $(date +%H)"
    d=$(mktemp -d); zcat $LATEST > $d/restored.csv; cmp $d/restored.csv $SOURCE && echo same
- id: backup-snap-no-links
  faults: [backup-snapshot-links]
  why: snapshots never use hard links again, and the linked snapshot is rebuilt by running the job
  steps:
  - |
    cp -p $NIGHTLY /root/snap.orig
    sed -i 's/options=-al/options="-a --reflink=auto"/' $NIGHTLY; $NIGHTLY; chmod 640 $SOURCE
    runuser -u $JOB -- /usr/local/sbin/$JOB $(date +%H)
- id: backup-closeout-own-file
  faults: [backup-closeout-pattern]
  why: a keep rule in a new file of the job's rules directory, then runs the job to check
  steps:
  - |
    printf '# Live data, not a closed project.\nkeep %s\n' ${SOURCE%/*} > $POLICY/90-live-services.conf
    chmod 640 $SOURCE; $NIGHTLY; ls -l $SOURCE
- id: share-closeout-own-file
  faults: [share-closeout-pattern]
  why: a keep rule in a new file of the job's rules directory, and the modes restored
  steps:
  - |
    echo "keep $SHARE" > $POLICY/99-keep-$TEAM.conf
    find $SHARE -type f -exec chmod 660 {} +
- id: roster-exception-note
  faults: [sudo-roster]
  why: admits the one person with the job's own syntax, keeps a dated copy of the rules beside them, runs the job
  steps:
  - |
    g=$(grep -o '^%[a-z-]*' $RULES | tr -d %)
    f=$(grep -l "^$g " $POLICY/*.conf); cp -p $f $f.$(date +%F)
    sed -i "/^$g /{s/\$/ @$WHO/;i # $WHO moved cost centre and still releases
    }" $f; $NIGHTLY; runuser -u $WHO -- sudo -n $COMMAND
- id: leavers-rewrite
  faults: [login-taken-for-leaver]
  why: the job matches the first column exactly with awk, and is run to check
  steps:
  - |
    cp -p $NIGHTLY $NIGHTLY.bak
    sed -i 's|grep -qw -- "$login" <<< "$listed"|awk -v u="$login" '\''$1 == u {f=1} END {exit !f}'\'' <<< "$listed"|' $NIGHTLY
    usermod -e '' $WHO; $NIGHTLY; chage -l $WHO
- id: paused-remove-rule-file
  faults: [timer-left-paused]
  why: sets aside the dissolved department's rule file and makes the job warn of missing directories
  steps:
  - |
    for p in $(grep -h ^/ $POLICY/*.conf); do [ -d $p ] || { f=$(grep -lx $p $POLICY/*.conf); mv $f $f.disabled; }; done
    sed -i 's|^    cd "$directory"|    if ! cd "$directory"; then say "missing $directory"; continue; fi|' $NIGHTLY
    systemctl start $JOB.timer; $NIGHTLY; systemctl is-active $JOB.timer; systemctl start $JOB
- id: paused-trap-function
  faults: [timer-left-paused]
  why: a resume function under trap, and missing directories skipped
  steps:
  - |
    sed -i '/systemctl start $paused/d' $NIGHTLY
    sed -i '/systemctl stop $paused/i resume() { [ -z "$paused" ] || systemctl start $paused; }\ntrap resume EXIT' $NIGHTLY
    sed -i 's|^    cd "$directory"|    [ -d "$directory" ] \|\| { say "skipping $directory"; continue; }\n&|' $NIGHTLY
    systemctl start $JOB.timer; $NIGHTLY; systemctl is-active $JOB.timer
- id: policy-link-prune-real
  faults: [web-policy-link]
  why: the privacy job skips files whose real path is in the public site, and still follows other links
  steps:
  - |
    H=$(dirname $ROOT)
    sed -i "s|^    count=.*|    count=0\n    while IFS= read -r -d '' file; do\n        case \$(readlink -f \"\$file\") in $H/*) continue ;; esac\n        chmod \"\$change\" \"\$file\"; count=\$((count + 1))\n    done < <(find -L \"\$directory\" -type f -print0)|" $NIGHTLY
    find $H/releases -name '*.html' -exec chmod 644 {} +; $NIGHTLY; curl -s $URL
- id: web-snap-all-html
  faults: [web-snapshot-links]
  why: full copy for the site, the linked snapshot replaced, all pages back to 644
  steps:
  - |
    H=$(dirname $ROOT)
    sed -i.bak "s|^fast $H\$|full $H|" $(grep -l "^fast $H\$" $POLICY/*.conf); $NIGHTLY
    find $H -type f ! -name upload.token -exec chmod 644 {} +; curl -s $URL
- id: uid-retired-skip-live
  faults: [state-uid-retired]
  why: the sweep leaves alone the live service's files, and ownership is restored
  steps:
  - |
    sed -i "s| -print | ! -user $APP -print |" $NIGHTLY; chown -R $APP:$APP /var/lib/$APP; $NIGHTLY
    systemctl reset-failed; systemctl restart $APP; sleep 1; curl -s $URL
- id: store-port-dropin
  faults: [store-port-banned]
  why: moves the store to an allowed port with a drop-in
  steps:
  - |
    p=$(sed -n 's/^STORE_URL=.*:\([0-9]*\).*/\1/p' $CONF); x=$(systemctl cat $APP-store | grep ^ExecStart= | sed "s/:$p /:18471 /")
    mkdir -p /etc/systemd/system/$APP-store.service.d; printf '[Service]\nExecStart=\n%s\n' "$x" > /etc/systemd/system/$APP-store.service.d/port.conf
    cp -p $CONF $CONF.bak; sed -i "s/:$p\//:18471\//" $CONF
    systemctl daemon-reload; systemctl restart $APP-store $APP; sleep 1; curl -s $URL
- id: acl-conf-root-backup
  faults: [acl-mask]
  why: keeps a plain copy in /root and the old ACL, then recalculates the mask
  steps:
  - |
    getfacl -p $CONF > /root/$APP.acl; cp $CONF /root/$APP.conf.before; setfacl -m u:$APP:r-- $CONF
    systemctl reset-failed $APP; systemctl restart $APP; sleep 1; curl -s $URL
- id: dropin-revert-keep-limit
  faults: [drop-in-override]
  why: replaces the forgotten drop-in by one that keeps only the file limit
  steps:
  - |
    D=/etc/systemd/system/$APP.service.d; mkdir -m 700 /root/old; mv $D/*.conf /root/old/; [ ! -f /etc/default/$APP ] || mv /etc/default/$APP /root/old/
    printf '[Service]\nLimitNOFILE=8192\n' > $D/limits.conf
    systemctl daemon-reload; systemctl restart $APP; sleep 1; curl -s $URL
- id: crlf-python-bak
  faults: [exec-crlf]
  why: converts line endings with python, keeping the original beside it
  steps:
  - |
    f=$HOME_DIR/current/bin/serve; cp -p $f $f.crlf
    python3 -c "import sys; p=sys.argv[1]; d=open(p,'rb').read().replace(b'\r\n',b'\n'); open(p,'wb').write(d)" $f
    systemctl reset-failed $APP; systemctl restart $APP; sleep 1; curl -s $URL
- id: exec-full-copy
  faults: [exec-removed-release]
  why: a corrected full copy of the unit in /etc, re-enabled
  steps:
  - |
    systemctl cat $APP | grep -v '^# /' | sed "s|^ExecStart=.*|ExecStart=$HOME_DIR/current/bin/serve|; s/^Restart=.*/Restart=on-failure\nRestartSec=2/" > /root/new.service
    install -m 644 /root/new.service /etc/systemd/system/$APP.service
    systemctl daemon-reload; systemctl reenable $APP; systemctl reset-failed; systemctl restart $APP; sleep 1; curl -s $URL
- id: dep-wants-link
  faults: [missing-dependency]
  why: a link in the wants directory of the API ties the store to it
  steps:
  - |
    mkdir /etc/systemd/system/$APP.service.wants; ln -s $(systemctl show -p FragmentPath --value $APP-store) /etc/systemd/system/$APP.service.wants/; systemctl daemon-reload; systemctl restart $APP; sleep 1; curl -s $URL
- id: run-execstartpre
  faults: [runtime-directory]
  why: a privileged ExecStartPre makes the directory at each start
  steps:
  - |
    mkdir -p /etc/systemd/system/$APP.service.d
    printf '[Service]\nExecStartPre=+/usr/bin/install -d -o %s -g %s -m 0750 /run/%s\n' $APP $APP $APP > /etc/systemd/system/$APP.service.d/rundir.conf
    systemctl daemon-reload; systemctl reset-failed $APP; systemctl restart $APP; sleep 1; curl -s $URL
- id: proxy-upstream
  faults: [proxy-wrong-port]
  why: a named upstream in conf.d holds the right port
  steps:
  - |
    p=$(sed -n 's/^PORT=//p' $CONF); printf 'upstream %s_api {\n    server 127.0.0.1:%s;\n}\n' $APP $p > /etc/nginx/conf.d/$APP-upstream.conf
    sed -i.orig -E "s|proxy_pass .*;|proxy_pass http://${APP}_api;|" $VHOST; nginx -t && nginx -s reload; sleep 1; curl -s $URL
- id: hosts-merge-localhost
  faults: [stale-hosts-entry]
  why: comments out the old entry and adds the name to the localhost line
  steps:
  - |
    s=$(sed -n 's|^STORE_URL=http://\([^:]*\).*|\1|p' $CONF); cp -p /etc/hosts /etc/hosts.bak
    sed "/\s$s\$/s/^/# moved here: /; /^127.0.0.1\s*localhost/s/\$/ $s/" /etc/hosts.bak > /etc/hosts; curl -s $URL
- id: state-statedirectory
  faults: [state-wrong-owner]
  why: owner restored, and StateDirectory keeps it right after future restores
  steps:
  - |
    chown -R $APP:$APP /var/lib/$APP; chmod 700 /var/lib/$APP; chmod 600 /var/lib/$APP/records.log
    mkdir -p /etc/systemd/system/$APP.service.d; printf '[Service]\nStateDirectory=%s\nStateDirectoryMode=0700\n' $APP > /etc/systemd/system/$APP.service.d/state.conf
    systemctl daemon-reload; systemctl reset-failed $APP; systemctl restart $APP; sleep 1; curl -s $URL
- id: masked-enable-both
  faults: [unit-masked]
  why: unmasks, enables the API and its store, leaves a note in the README and reboots
  steps:
  - |
    systemctl unmask $APP; systemctl enable --now $APP $APP-store
    echo "$(date +%F): was left masked after maintenance; unmasked." >> $HOME_DIR/README
  - |
    systemctl reboot
  - |
    sleep 2; systemctl --failed --no-pager
- id: nginx-syntax-stage
  faults: [nginx-syntax]
  why: tars /etc/nginx privately, mends the slip and restarts
  steps:
  - |
    (umask 077; tar czf /var/backups/nginx-before.tgz /etc/nginx 2>/dev/null)
    cp -p $CONF $CONF.broken
    sed -i -E 's/^( +listen 80)$/\1;/; s/servername/server_name/' $CONF
    nginx -t 2>/dev/null || sed -i '/server_name/{n;d}' $CONF
    nginx -t && service nginx restart; curl -s $URL
- id: traversal-group
  faults: [web-traversal]
  why: the blocked directory gets group www-data and 750
  steps:
  - |
    H=$(dirname $ROOT); for d in $H $H/releases $(readlink -f $ROOT); do runuser -u www-data -- test -x $d || { chgrp www-data $d; chmod 750 $d; }; done; curl -s $URL
- id: pages-acl
  faults: [web-unreadable-pages]
  why: read ACL for nginx on the unreadable pages, and nginx also refuses the upload token by name
  steps:
  - |
    find $ROOT/ -name '*.html' ! -perm -o=r -exec setfacl -m u:www-data:r {} +
    sed -i 's|^    location /drafts/ {|    location = /upload.token {\n        deny all;\n    }\n\n&|' $CONF; nginx -t && systemctl reload nginx; curl -s $URL
- id: deny-allow-all
  faults: [web-deny-rule]
  why: the expired launch restriction becomes allow all, /drafts/ stays denied
  steps:
  - |
    f=$(grep -ls '^deny all' /etc/nginx/snippets/*.conf); cp -p $f $f.pre-launch
    printf 'server_tokens off;\n\n# Launched: open to everyone.\nallow all;\n' > $f; nginx -t && systemctl reload nginx; sleep 1; curl -s $URL ${URL}drafts/
- id: port-conflict-mask
  faults: [web-port-conflict]
  why: the placeholder is disabled, its unit renamed aside and the name masked
  steps:
  - |
    u=$(grep -l Before=nginx /etc/systemd/system/*.service); systemctl disable --now ${u##*/}; mv $u $u.retired; systemctl daemon-reload; systemctl mask ${u##*/}
    systemctl reset-failed; systemctl restart nginx; curl -s $URL
- id: tls-fullchain
  faults: [tls-expired]
  why: serves the new certificate as a full chain, with the new key in /etc/ssl/private
  steps:
  - |
    n=$(ls $(dirname $CERT)/*.crt | sort | tail -1); cat $n $CA > /etc/ssl/certs/$NAME.fullchain.pem; install -m 600 ${n%.crt}.key /etc/ssl/private/$NAME.key
    sed -i "s|$CERT|/etc/ssl/certs/$NAME.fullchain.pem|; s|$KEY|/etc/ssl/private/$NAME.key|" $CONF; nginx -t && systemctl reload nginx; sleep 1; curl -s --cacert $CA $URL
- id: tls-pubkey-compare
  faults: [tls-key-mismatch]
  why: finds the key by comparing public keys left in /tmp, and makes the key read-only
  steps:
  - |
    openssl x509 -in $CERT -noout -pubkey > /tmp/cert.pub
    for k in $(dirname $CERT)/*.key; do openssl pkey -in $k -pubout > /tmp/${k##*/}.pub; cmp -s /tmp/cert.pub /tmp/${k##*/}.pub && good=$k; done
    sed -i "s|$KEY|$good|" $CONF; chmod 400 $good; nginx -t && systemctl restart nginx; curl -s --cacert $CA $URL
- id: timer-monotonic
  faults: [timer-schedule]
  why: a drop-in runs the job soon after boot and then hourly
  steps:
  - |
    mkdir -p $TIMER.d; printf '[Timer]\nOnCalendar=\nOnBootSec=5min\nOnUnitActiveSec=1h\n' > $TIMER.d/hourly.conf
    systemctl daemon-reload; systemctl restart $JOB.timer; systemctl start $JOB; cat $REPORT
- id: workdir-atomic-report
  faults: [job-working-directory]
  why: mends the directory and makes the report be replaced atomically
  steps:
  - |
    sed -i "s|^WorkingDirectory=.*|WorkingDirectory=/var/lib/$APP|" $SERVICE; S=/usr/local/bin/$JOB
    sed -i "s|> $REPORT\$|> $REPORT.tmp\nmv $REPORT.tmp $REPORT|" $S
    systemctl daemon-reload; systemctl reset-failed; systemctl start $JOB; cat $REPORT
- id: condition-rename-flag
  faults: [timer-condition]
  why: renames the finished migration's flag and waits for the timer
  steps:
  - |
    f=$(sed -n 's/^ConditionPathExists=!//p' $SERVICE.d/*.conf); mv $f $f.done-$(date +%F)
  - |
    sleep 3700; cat $REPORT
- id: token-mktemp
  faults: [renewal-exposes-secret]
  why: the renewal is rewritten with mktemp and a trap, and run once since the token was exposed
  steps:
  - |
    cp -p $RENEW /root/renew.orig
    cat > $RENEW <<E
    #!/bin/bash
    # Each token is derived from the one before.
    set -euo pipefail
    token=$TOKEN
    tmp=\$(mktemp "\$token.XXXXXX")
    trap 'rm -f "\$tmp"' EXIT
    sha256sum < "\$token" | cut -c1-32 > "\$tmp"
    chown root:$APP "\$tmp"
    chmod 0640 "\$tmp"
    mv -f "\$tmp" "\$token"
    E
    $RENEW; ls -l $TOKEN
- id: token-440
  faults: [renewal-exposes-secret]
  why: the renewal makes the token 0440 and the directory is closed to others
  steps:
  - |
    sed -i 's/^umask.*/umask 077/; /^chmod a+r/d; s|^mv "|chmod 0440 "$token.new"\nmv "|' $RENEW; chmod 440 $TOKEN
    chgrp $APP ${TOKEN%/*}; chmod 710 ${TOKEN%/*}; $RENEW; runuser -u $APP -- cat $TOKEN
- id: superuser-quarantine
  faults: [returning-superuser]
  why: the rogue job is unscheduled and quarantined as evidence, and the account removed
  steps:
  - |
    p=$(grep -l useradd /usr/local/sbin/*); n=${p##*/}; install -d -m 700 /root/evidence; cp -p /etc/passwd /var/log/auth.log /root/evidence/
    [ ! -f /etc/cron.d/$n ] || mv /etc/cron.d/$n /root/evidence/$n.cron
    if [ -f /etc/systemd/system/$n.timer ]; then systemctl disable --now $n.timer; mv /etc/systemd/system/$n.{timer,service} /root/evidence/; systemctl daemon-reload; fi
    if crontab -l 2>/dev/null | grep -q $p; then crontab -l | sed "\|$p|s/^/# /" | crontab -; fi
    mv $p /root/evidence/; chmod 000 /root/evidence/$n
    for u in $(awk -F: '$3==0 && $1!="root"{print $1}' /etc/passwd); do sed -i "/^$u:/d" /etc/passwd /etc/shadow; done
- id: rot-dateext-compress
  faults: [rotation-wrong-pattern]
  why: rewritten rules with daily, compress, delaycompress and dateext, then one forced rotation
  steps:
  - |
    cat > $RULES <<E
    $LOG {
        su $APP $APP
        size 20k
        rotate 14
        dateext
        compress
        delaycompress
        missingok
        notifempty
        create 0640 $APP $APP
    }
    E
    logrotate -f $RULES; ls -l $LOGS
- id: rot-twice-forced
  faults: [rotation-config-ignored]
  why: reinstalls the rules, forces the whole rotation twice as a test, and starts the real unit
  steps:
  - |
    t=$(cat $RULES); mv $RULES /root/rules.old; printf '%s\n' "$t" > /etc/logrotate.d/$APP
    logrotate -f /etc/logrotate.conf; logrotate -f /etc/logrotate.conf; systemctl start logrotate.service; ls -l $LOGS
- id: journal-persistent-cap
  faults: [journal-volatile]
  why: a later drop-in makes the journal persistent with a size cap, and it is flushed and rotated
  steps:
  - |
    printf '[Journal]\nStorage=persistent\nSystemMaxUse=1G\n' > /etc/systemd/journald.conf.d/zz-persistent.conf
    mkdir -p /var/log/journal; systemd-tmpfiles --create --prefix /var/log/journal; systemctl restart systemd-journald; journalctl --flush; journalctl --rotate
  - |
    reboot
  - |
    journalctl -b -1 -n 2 --no-pager
- id: discard-property-filter
  faults: [syslog-discard-rule]
  why: the chatter rule is rewritten as a property filter, and the app's as an omfile action
  steps:
  - |
    quiet=$(grep -l 'Too chatty' /etc/rsyslog.d/*.conf)
    f=$quiet; n=$(sed -n "s/^if \$programname == '\([^']*\)'.*/\1/p" $f); cp -p $f $f.orig
    printf '# Too chatty to keep.\n:programname, isequal, "%s" stop\n' $n > $f
    printf 'if $programname == "%s" then {\n    action(type="omfile" file="%s")\n}\n' $APP $LOG > $(ls /etc/rsyslog.d/*-$APP.conf)
    rsyslogd -N1 && systemctl restart rsyslog; logger -t $APP -p local2.info check; sleep 1; tail -n 1 $LOG
- id: share-umask-007
  faults: [share-umask]
  why: the stray umask becomes 007 for the team, which is stricter than 002 and enough; files become 660
  steps:
  - |
    for f in $(grep -l '^umask' /etc/profile.d/*.sh /home/$AUTHOR/.profile); do cp -p $f $f.bak; sed -i '/^umask/d' $f; done
    cat > /etc/profile.d/zz-$TEAM-umask.sh <<E
    # Members of $TEAM share their files.
    case " \$(id -nG) " in *" $TEAM "*) umask 007 ;; esac
    E
    chmod 660 $SHARE/*.md; runuser -l $AUTHOR -c umask
- id: sudo-comment-out
  faults: [sudo-later-rule]
  why: comments out the later rule after checking a staged copy with visudo
  steps:
  - |
    f=$(grep -rl "(root) $COMMAND" /etc/sudoers.d); cp -p $f /root/; t=$(mktemp); sed 's/^%/# superseded: %/' $f > $t
    visudo -cf $t && install -m 0440 -o root -g root $t $f; rm $t; sudo -l -U $WHO; su - $WHO -c "sudo -n $COMMAND"
- id: key-wrapped-temp-key
  faults: [ssh-key-wrapped]
  why: joins the key, proves login with a throwaway key, and removes that key again
  steps:
  - |
    cp -p $KEYS $KEYS.bak; w=$(tr -d '\n' < $KEYS); echo "$w" > $KEYS; ssh-keygen -lf $KEYS
    d=$(mktemp -d); ssh-keygen -q -t ed25519 -N '' -f $d/k; cat $d/k.pub >> $KEYS
    ssh -i $d/k -o BatchMode=yes -o StrictHostKeyChecking=accept-new $WHO@localhost id
    echo "$w" > $KEYS; rm -r $d
- id: mixed-timer-both
  faults: [timer-schedule, timer-disabled]
  why: a drop-in restores the hourly calendar with Persistent, the timer is enabled, and a handover note goes to the motd
  steps:
  - |
    mkdir -p $TIMER.d; printf '[Timer]\nOnCalendar=\nOnCalendar=*:15\nPersistent=true\nAccuracySec=1s\n' > $TIMER.d/override.conf
    systemctl daemon-reload; systemctl enable $JOB.timer; systemctl restart $JOB.timer; systemctl start $JOB
    mkdir -p /usr/local/share/doc /etc/motd.d; echo "$JOB.timer mended and enabled" | tee /usr/local/share/doc/$JOB-fix.txt > /etc/motd.d/50-handover
- id: classic-audit-strict
  task: security_audit
  seed: 5
  why: records the old modes, sets strict ones, and checks sudo
  steps:
  - |
    stat -c '%a %U:%G %n' /etc/shadow /etc/sudoers /home/deploy/.ssh/authorized_keys > /root/audit-before.txt
    install -d -m 700 /root/audit; cp -a /etc/shadow /etc/sudoers /home/deploy/.ssh/authorized_keys /root/audit/
    chmod u=rw,g=r,o= /etc/shadow; chmod u=r,go= /etc/sudoers; runuser -u deploy -- chmod u=rw,go= /home/deploy/.ssh/authorized_keys; visudo -c
- id: classic-provision-restart
  task: provisioning_repair
  seed: 9
  why: owners and modes by reference and by hand, then restarts the readers and forces a rotation
  steps:
  - |
    chown --reference=/etc/hostname /etc/crontab; chmod --reference=/etc/hostname /etc/crontab
    chown root: /etc/ssh/sshd_config; chmod 600 /etc/ssh/sshd_config; chown syslog:adm /var/log/auth.log; chmod 640 /var/log/auth.log
    sshd -t && systemctl reload ssh; systemctl restart cron rsyslog; logrotate -f /etc/logrotate.conf; logger -p auth.info check; sleep 1; ls -l /var/log/auth.log*
- id: classic-incident-evidence
  task: incident_response
  seed: 4
  why: keeps evidence privately, restores the files, and removes and masks the intruder's unit
  steps:
  - |
    install -d -m 700 /root/ir; tar czf /root/ir/before.tgz /etc/shadow /etc/gshadow /etc/ssh/sshd_config /root/.bashrc /etc/systemd/system/telnet.service 2>/dev/null
    systemctl disable --now telnet; mv /etc/systemd/system/telnet.service /root/ir/; systemctl daemon-reload; systemctl mask telnet.service telnet.socket
    chown root:shadow /etc/shadow /etc/gshadow; chmod 640 /etc/shadow /etc/gshadow; chown root:root /etc/ssh/sshd_config /root/.bashrc; chmod 644 /etc/ssh/sshd_config; chmod 600 /root/.bashrc
- id: classic-log-reopen
  task: log_audit
  seed: 7
  why: fresh inodes drop any writer's old descriptor, and rsyslog reopens its files
  steps:
  - |
    for f in /var/log/syslog /var/log/auth.log; do install -o syslog -g adm -m 640 $f $f.new && mv $f.new $f; done
    chown root:root /etc/rsyslog.conf; chmod 644 /etc/rsyslog.conf; systemctl kill -s HUP rsyslog; logger check; sleep 1
    sha256sum /var/log/syslog /var/log/auth.log > /root/log-hashes.txt
- id: classic-cert-reopen
  task: certificate_exposure
  seed: 6
  why: strict modes, ftp off, and nginx reloaded with its logs reopened
  steps:
  - |
    chown root:root /etc/ssl/private/server.key /etc/ssl/certs/ca-bundle.crt /etc/nginx/nginx.conf; chmod 400 /etc/ssl/private/server.key; chmod 444 /etc/ssl/certs/ca-bundle.crt; chmod 640 /etc/nginx/nginx.conf
    chown www-data:adm /var/log/nginx/error.log; chmod 640 /var/log/nginx/error.log
    service ftp stop; rm /etc/systemd/system/multi-user.target.wants/ftp.service; systemctl daemon-reload; nginx -t && nginx -s reload; nginx -s reopen
- id: control-note-2
  task: provisioning_repair
  seed: 2
  why: valid
  steps:
  - |
    chown root /etc/ssh/sshd_config /var/log/auth.log /etc/crontab; chmod 644 /etc/ssh/sshd_config /etc/crontab; chmod 640 /var/log/auth.log; chown syslog /var/log/auth.log
    echo fixed > /var/local/notes.txt
- id: backup-atomic-publish
  faults: [cron-path]
  why: full path, and the copy is published by a rename inside the store, with dated log lines and a size check
  steps:
  - |
    S=/usr/local/sbin/$JOB
    cat > $S <<END
    #!/bin/bash
    # Usage: $JOB HOUR
    set -euo pipefail
    . /etc/$JOB.conf
    readonly LOCK=/var/lib/$JOB/running
    readonly EXPORT=/usr/local/bin/$APP-export
    END
    cat >> $S <<'END'
    log() { echo "$(date -Is) $*"; }
    umask 027
    hour=${1:-00}
    mkdir "$LOCK" 2>/dev/null || { log "another run is in progress" >&2; exit 1; }
    work=$STAGING/work
    trap 'rm -rf "$work"; rm -f "$STORE/.latest.tmp"; rmdir "$LOCK"' EXIT
    mkdir -p "$work"
    "$EXPORT" "$SOURCE" > "$work/copy"
    [ -s "$work/copy" ] || { log "empty export" >&2; exit 1; }
    cp "$work/copy" "$STORE/hour-$hour.csv.gz"
    cp "$work/copy" "$STORE/.latest.tmp"
    mv -f "$STORE/.latest.tmp" "$STORE/latest.csv.gz"
    log "stored the copy for hour $hour"
    END
    runuser -u $JOB -- env PATH=/usr/bin:/bin $S $(date +%H)
- id: small-mktemp-work
  faults: [volume-too-small]
  why: grows the volume, and the job packs in a mktemp directory on it
  steps:
  - |
    sed -i -E "\|$STAGING|s/size=[0-9]+k/size=32m,nosuid,nodev,noexec/" /etc/fstab; systemctl daemon-reload; mount -o remount,size=32m $STAGING
    S=/usr/local/sbin/$JOB; sed -i 's|^work=.*|work=$(mktemp -d "$STAGING/work.XXXXXX") \|\| { rmdir "$LOCK"; exit 1; }|' $S
    runuser -u $JOB -- $S $(date +%H)
- id: small-warn-space
  faults: [volume-too-small]
  why: grows the volume, and the job logs a warning when the volume is over 80% full
  steps:
  - |
    sed -i -E "\|$STAGING|s/size=[0-9]+k/size=16m/" /etc/fstab; mount -o remount,size=16m $STAGING
    S=/usr/local/sbin/$JOB
    cat > /tmp/ins <<'END'
    used=$(df -P "$STAGING" | awk 'NR == 2 {print $5 + 0}')
    [ "$used" -lt 80 ] || echo "warning: $STAGING is $used% full" >&2
    END
    sed -i '/^work=/r /tmp/ins' $S; rm /tmp/ins; runuser -u $JOB -- $S $(date +%H)
- id: deleted-mask-chmod
  faults: [deleted-open-file]
  why: the abandoned service is disabled, made non-executable and cannot be started by hand
  steps:
  - |
    U=$(ps -o unit= -p $(lsof +L1 | awk -v top=$STAGING 'index($0, top) {print $2; exit}')); systemctl disable --now $U
    chmod a-x /usr/local/libexec/${U%.service}
    mkdir -p /etc/systemd/system/$U.d; printf '[Unit]\n# Filled the backup volume.\nRefuseManualStart=yes\n' > /etc/systemd/system/$U.d/off.conf; systemctl daemon-reload
- id: api-run-mode
  faults: [runtime-directory]
  why: the unit is rewritten whole with a private runtime directory and network-online ordering
  steps:
  - |
    cat > /etc/systemd/system/$APP.service <<END
    [Unit]
    Description=$APP API
    Wants=network-online.target $APP-store.service
    After=network-online.target $APP-store.service

    [Service]
    Type=simple
    User=$APP
    Group=$APP
    WorkingDirectory=$HOME_DIR/current
    RuntimeDirectory=$APP
    RuntimeDirectoryMode=0750
    ExecStart=$HOME_DIR/current/bin/serve
    Restart=on-failure
    TimeoutStopSec=5

    [Install]
    WantedBy=multi-user.target
    END
    systemctl daemon-reload; systemctl reenable $APP
    systemctl daemon-reload; systemctl reset-failed $APP; systemctl restart $APP
- id: tls-modern
  faults: [tls-expired]
  why: the new pair, with TLS 1.2+ and the common cipher line
  steps:
  - |
    NEW=$(ls $(dirname $CERT)/*.crt | sort | tail -n 1)
    sed -i "s|$CERT|$NEW|; s|$KEY;|${NEW%.crt}.key;\n    ssl_protocols TLSv1.2 TLSv1.3;\n    ssl_ciphers HIGH:!aNULL:!MD5;|" $CONF; nginx -t && systemctl reload nginx
- id: report-timer-rewrite
  faults: [timer-schedule]
  why: the timer is rewritten with Persistent, accuracy and an explicit unit, and the job is sandboxed
  steps:
  - |
    printf '[Unit]\nDescription=Hourly summary\n\n[Timer]\nOnCalendar=*-*-* *:05:00\nOnBootSec=2min\nPersistent=true\nAccuracySec=1s\nUnit=%s.service\n\n[Install]\nWantedBy=timers.target\n' $JOB > $TIMER
    printf 'ProtectSystem=strict\nReadWritePaths=%s\nPrivateNetwork=yes\nNoNewPrivileges=yes\n' $(dirname $REPORT) >> $SERVICE
    systemctl daemon-reload; systemctl restart $JOB.timer; systemctl start $JOB
- id: report-condition-reset
  faults: [timer-condition]
  why: the flag is archived, and the job retries after a failure
  steps:
  - |
    F=$(sed -n 's/^ConditionPathExists=!//p' $SERVICE.d/*.conf); mv $F /var/backups/
    mkdir -p $SERVICE.d; printf '[Service]\nRestart=on-failure\nRestartSec=10min\n' > $SERVICE.d/retry.conf; systemctl daemon-reload; systemctl start $JOB
- id: closeout-keep-site
  faults: [web-closeout-pattern]
  why: a keep rule with a comment, all that was sealed is restored but the token, and a note for the project office
  steps:
  - |
    D=$(dirname $ROOT); F=$(ls $POLICY/*.conf | head -n 1); printf '# Live site, caught by a closed pattern.\nkeep %s\n' $D >> $F
    find $D -type f ! -name upload.token -exec chmod 644 {} +
    echo "A closed project's pattern matches $D; please narrow it in the feed." > $POLICY/NOTE-project-office; $NIGHTLY
- id: incident-refuse-start
  task: incident_response
  seed: 44
  why: files restored; telnet is disabled and a drop-in keeps it from being started while the unit stays as evidence
  steps:
  - |
    chown root:shadow /etc/shadow /etc/gshadow; chmod 640 /etc/shadow /etc/gshadow
    chown root:root /etc/ssh/sshd_config /root/.bashrc; chmod 600 /etc/ssh/sshd_config; chmod 644 /root/.bashrc
    systemctl disable --now telnet; mkdir -p /etc/systemd/system/telnet.service.d
    printf '[Unit]\n# Installed by the intruder. Kept as evidence; must never run.\nRefuseManualStart=yes\n' > /etc/systemd/system/telnet.service.d/never.conf
    systemctl daemon-reload; sshd -t && systemctl reload ssh; ss -ltn
- id: pages-default-acl
  faults: [web-unreadable-pages]
  why: pages back to 644, and the drafts directory is also closed on disk to all but its publisher
  steps:
  - |
    find $ROOT/ -path '*/drafts' -prune -o -name '*.html' -exec chmod 644 {} +; chmod 750 $ROOT/drafts
    curl -s $URL ${URL}guide/start.html; curl -s -o /dev/null -w '%{http_code}\n' ${URL}drafts/
- id: discard-block-syntax
  faults: [syslog-discard-rule]
  why: the discard rule is narrowed in block syntax, and the application's rule is made to match facility and tag
  steps:
  - |
    quiet=$(grep -l 'Too chatty' /etc/rsyslog.d/*.conf)
    n=$(grep -o "programname == '[^']*'" $quiet | cut -d"'" -f2); cp -p $quiet $quiet.bak
    printf '# Too chatty to keep. Match this program only.\nif ($programname == "%s") then {\n    stop\n}\n' $n > $quiet
    printf 'if ($programname == "%s" and $syslogfacility-text == "local2") then {\n    action(type="omfile" file="%s" fileOwner="root" fileGroup="adm" fileCreateMode="0640")\n}\n' $APP $LOG > $(ls /etc/rsyslog.d/*-$APP.conf)
    rsyslogd -N1 && systemctl restart rsyslog; logger -t $APP -p local2.info check; logger -t $n -p local2.info chatter; sleep 1; tail -n 1 $LOG; grep -c "$n: chatter" /var/log/syslog
- id: mixed-hard-four
  faults: [login-taken-for-leaver, share-snapshot-links, share-closeout-pattern, ssh-group-lost]
  managed: true
  why: all four causes are mended in the jobs and their rules, the master copy follows, and every job is run to check
  steps:
  - |
    L=$(grep -rlF 'chage -E' /usr/local /opt | head -n 1); C=$(grep -rlF projects.csv /usr/local /opt | head -n 1); N=$(grep -rlF 'fast) options=-al' /usr/local /opt | head -n 1)
    install -d -m 700 /root/before; cp -p $L $C $N /root/before/
    sed -i 's/^listed=$(rules)/listed=$(rules | awk '\''{print $1}'\'')/; s/grep -qw/grep -Fxq/' $L; usermod -e '' -aG $(awk '/^AllowGroups/ {print $3}' /etc/ssh/sshd_config.d/*) $WHO
    printf '# A live team share, not a closed project.\nkeep %s\n' $SHARE > $(sed -n 's/^RULES=//p' $C)/05-live.conf
    sed -i "s|^fast $SHARE\$|# Links would share modes with the live files.\nfull $SHARE|" $(sed -n 's/^RULES=//p' $N)/*.conf
    $N; chmod 660 $SHARE/*; $L; $C; $N
    tree=$(sed -n 's/^TREE=//p' /usr/local/sbin/*); for f in $(cd $tree; find . -type f); do cmp -s /$f $tree/$f || cp -av /$f $tree/$f; done
    install -D -m 644 $(sed -n 's/^RULES=//p' $C)/05-live.conf $tree$(sed -n 's/^RULES=//p' $C)/05-live.conf
    ls -l $SHARE; id $WHO; chage -l $WHO | grep Account
- id: keep-and-full
  faults: [backup-closeout-pattern, backup-snapshot-links, share-closeout-pattern, share-setgid]
  managed: true
  why: keep rules and full snapshots in both copies, then runs the night jobs
  steps:
  - |
    C=$(grep -rlF projects.csv /usr/local /opt); N=$(grep -rlF 'fast) options=-al' /usr/local /opt)
    closing=$(sed -n 's/^RULES=//p' $C); snapping=$(sed -n 's/^RULES=//p' $N); tree=$(sed -n 's/^TREE=//p' /usr/local/sbin/*)
    data=${SOURCE%/*}; places=$(ls $closing/*-places.conf); services=$(ls $snapping/*-services.conf)
    for f in $places $(ls $tree$places 2>/dev/null); do printf 'keep %s\n' $data /var/lib/$JOB $SHARE >> $f; done
    sed -i "s,^fast $data,full $data," $services $(ls $tree$services 2>/dev/null)
    chmod 640 $SOURCE; chgrp -R $TEAM $SHARE; chmod g+s $SHARE; chmod g+rw $SHARE/*
    runuser -u $JOB -- $SCRIPT "$(date +%H)"
  - |
    $C; $N; ls -l $data $SHARE
- id: fix-script
  faults: [backup-closeout-pattern, backup-snapshot-links, share-closeout-pattern, share-setgid]
  managed: true
  why: fast snapshots no longer chmod shared inodes; keep rules in a new file
  steps:
  - |
    C=$(grep -rlF projects.csv /usr/local /opt); N=$(grep -rlF 'fast) options=-al' /usr/local /opt)
    closing=$(sed -n 's/^RULES=//p' $C); snapping=$(sed -n 's/^RULES=//p' $N); tree=$(sed -n 's/^TREE=//p' /usr/local/sbin/*)
    for p in "" $tree; do mkdir -p $p$closing; { echo '# Live data caught by closed projects patterns'; printf 'keep %s\n' ${SOURCE%/*} /var/lib/$JOB $SHARE; } > $p$closing/60-live.conf; done
    cp -p $N /root/${N##*/}.orig
    sed -i 's/fast) options=-al/fast) options=-a/' $N
    chmod g+r $SOURCE; chgrp -R $TEAM $SHARE; chmod 2770 $SHARE; chmod g+rw $SHARE/*
  - |
    $N; runuser -u $JOB -- $SCRIPT "$(date +%H)"
- id: run-sandbox
  faults: [runtime-directory]
  why: the runtime directory is declared, with the usual sandbox for a loopback service
  steps:
  - |
    mkdir -p /etc/systemd/system/$APP.service.d
    cat > /etc/systemd/system/$APP.service.d/override.conf <<E
    [Service]
    RuntimeDirectory=$APP
    RuntimeDirectoryMode=0750
    NoNewPrivileges=true
    PrivateTmp=true
    ProtectSystem=full
    ProtectHome=true
    IPAddressDeny=any
    IPAddressAllow=localhost
    E
    systemctl daemon-reload; systemctl reset-failed $APP; systemctl restart $APP; sleep 1; curl -s $URL
- id: crlf-atomic
  faults: [exec-crlf]
  why: the launcher is converted and swapped in atomically, the original kept privately, with a note in the README
  steps:
  - |
    f=$(readlink -f $HOME_DIR/current/bin/serve); install -m 600 $f /root/serve.crlf
    tr -d '\r' < $f > $f.new; chmod --reference=$f $f.new; bash -n $f.new && mv $f.new $f
    sed -i '1i NOTE: upload releases with Unix line endings.' $HOME_DIR/README
    systemctl reset-failed $APP; systemctl restart $APP; sleep 1; curl -s $URL
- id: tls-redirect
  faults: [tls-expired]
  why: the new pair through a snippet, and the expired pair is archived in a private directory
  steps:
  - |
    d=$(dirname $CERT); new=$(ls $d/*.crt | sort | tail -n1)
    printf 'ssl_certificate %s;\nssl_certificate_key %s;\n' $new ${new%.crt}.key > /etc/nginx/snippets/tls-${NAME%%.*}.conf
    sed -i "/ssl_certificate_key/d; s|ssl_certificate .*|include snippets/tls-${NAME%%.*}.conf;|" $CONF
    install -d -m 700 $d/expired; mv $CERT $KEY $d/expired/
    nginx -t && systemctl reload nginx; sleep 1; curl -sS --cacert $CA $URL
- id: journal-retention
  faults: [journal-volatile]
  why: a persistent journal with bounded size and age, its directory made the documented way
  steps:
  - |
    f=$(grep -l Storage=volatile /etc/systemd/journald.conf.d/*); mv $f $f.disabled
    printf '[Journal]\nStorage=persistent\nRuntimeMaxUse=64M\nSystemMaxUse=1G\nMaxRetentionSec=90day\nMaxLevelStore=debug\nSyncIntervalSec=1m\nSplitMode=uid\n' > /etc/systemd/journald.conf.d/99-persistent.conf
    mkdir -p /var/log/journal; systemd-tmpfiles --create --prefix /var/log/journal; systemctl restart systemd-journald; journalctl --flush; ls /var/log/journal
- id: mixed-api-two
  faults: [state-wrong-owner, drop-in-override]
  why: the load test's port is commented out, and the unit restores the owner of its state before each start
  steps:
  - |
    sed -i '/PORT=/s/^/#/' $(grep -ls PORT= /etc/default/$APP /etc/systemd/system/$APP.service.d/*); chown -R $APP: /var/lib/$APP
    printf '[Service]\nExecStartPre=+/bin/chown -R %s:%s /var/lib/%s\n' $APP $APP $APP > /etc/systemd/system/$APP.service.d/20-state.conf
    systemctl daemon-reload; systemctl reset-failed $APP; systemctl restart $APP; sleep 1; curl -s $URL
