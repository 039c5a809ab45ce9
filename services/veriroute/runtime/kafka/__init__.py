"""The Kafka runtime: messages in Apache Kafka, state in Redis, and Faust workers."""
