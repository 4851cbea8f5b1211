# Not run: this file was written on a machine without Docker.
FROM python:3.12-slim
COPY . /src
RUN pip install --no-cache-dir -r /src/deploy/requirements.txt "/src[documents,sql]" \
    && useradd --create-home agent
USER agent
WORKDIR /home/agent
ENV AEGRA_CONFIG=/src/deploy/aegra.json REACT_WORKSPACE=/workspace
CMD ["python", "-m", "uvicorn", "aegra_api.main:app", "--host", "0.0.0.0", "--port", "8000"]
