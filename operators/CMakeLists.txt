tp_module(operators USES core sort)
