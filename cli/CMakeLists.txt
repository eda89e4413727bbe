tp_module(cli USES core decode io engine kafka operators sinks replay PACKAGES libcjson)
