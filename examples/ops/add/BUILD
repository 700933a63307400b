ascend_op(chips=["A2", "A3", "A5"], dependencies=["common:headers"])
