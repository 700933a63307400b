GroupNorm::GroupNorm()
{
    this->Input("x").DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
    this->AICore().AddConfig("ascend910b");
}
OP_ADD(GroupNorm);
