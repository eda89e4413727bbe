tp_module(replay USES core sort engine)
