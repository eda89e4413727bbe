tp_module(kafka USES core engine PACKAGES rdkafka libcjson)
