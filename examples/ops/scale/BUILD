ascend_op(chips=["A2", "A3"], dependencies=["common:headers"])
