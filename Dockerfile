# Not yet built or run: see docs/deployment.md.
FROM python:3.14-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source && useradd --create-home hardwon
USER hardwon
WORKDIR /home/hardwon
# Fetch the embedding model now, so that the container needs no network.
RUN python -c "from hardwon.embedding import choose; choose(None)(['ready'])"
EXPOSE 8000
ENTRYPOINT ["hardwon"]
CMD ["serve", "--host", "0.0.0.0"]
