tp_module(engine USES core decode PACKAGES libcjson libevent_core libevent_extra)
