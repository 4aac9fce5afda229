# One image for every role; entrypoint.sh lists them. BASE is any Debian 12 image.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS system
# The ids are fixed, since the queue's volume outlives the image.
# Postfix brings a self-signed key, which everyone with the image would share.
RUN groupadd --gid 10001 mailchute && groupadd --gid 10002 postfix && groupadd --gid 10003 postdrop \
    && useradd --no-log-init -u 10001 -g mailchute -d /nonexistent -s /usr/sbin/nologin mailchute \
    && useradd --no-log-init -u 10002 -g postfix -d /var/spool/postfix -s /usr/sbin/nologin postfix \
    && echo 'postfix postfix/main_mailer_type select No configuration' | debconf-set-selections \
    && apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        ca-certificates libmagic1 postfix python3 tini >/dev/null \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /etc/ssl/private/* /etc/ssl/certs/ssl-cert-snakeoil.pem \
    && install -d -o mailchute -g mailchute -m 0700 /var/lib/mailchute \
    && ln -s /entrypoint.sh /usr/local/bin/mailchute

# The libraries have a layer of their own, which a change to the source leaves alone.
FROM system AS libraries
RUN apt-get update -qq && apt-get install -qq --no-install-recommends python3-venv >/dev/null \
    && python3 -m venv /opt/pip && /opt/pip/bin/pip install --quiet --upgrade pip \
    && python3 -m venv --without-pip /opt/mailchute
ENV PIP_PYTHON=/opt/mailchute/bin/python PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt pyproject.toml setup.cfg ./
# The running user cannot write byte code, so it is made here. As under pip, a file for another Python may fail.
RUN touch README.md && mkdir console handler worker \
    && /opt/pip/bin/pip install --quiet --no-compile -c constraints.txt '.[docling]' \
    && /opt/pip/bin/pip uninstall --quiet --yes mailchute \
    && cd /opt/mailchute/lib/python3*/site-packages \
    && find numpy pandas scipy -type d -name tests -prune -exec rm -r {} + \
    && (python3 -m compileall -q -j0 --invalidation-mode unchecked-hash . || true)

FROM libraries AS product
COPY . .
RUN /opt/pip/bin/pip install --quiet --no-compile --no-deps --no-warn-script-location --root /product . \
    && python3 -m compileall -q -s /product -p / --invalidation-mode unchecked-hash /product \
    && chmod -R a+rX /product \
    && chmod 755 entrypoint.sh

FROM system
COPY --from=libraries /opt/mailchute /opt/mailchute
COPY --from=product /product/opt/mailchute /opt/mailchute
COPY --from=product /source/entrypoint.sh /entrypoint.sh
ENV LANG=C.UTF-8 MAILCHUTE_HTTP_HOST=0.0.0.0
EXPOSE 25 8025
ENTRYPOINT ["/usr/bin/tini", "-s", "--", "/entrypoint.sh"]
CMD ["--help"]
