# NOT RUN: no Docker daemon was at hand. In the project's folder:
#   docker build -f deploy/Dockerfile -t passerby .

FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /venv && /venv/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /venv /venv
RUN useradd --create-home --uid 1000 passerby
USER passerby
ENV PATH=/venv/bin:$PATH
WORKDIR /site
# Events, the token and downloaded models are all under the home folder.
VOLUME /home/passerby
EXPOSE 8080 50000-50031/udp
HEALTHCHECK --start-period=2m CMD ["passerby", "status"]
ENTRYPOINT ["passerby"]
CMD ["run"]
