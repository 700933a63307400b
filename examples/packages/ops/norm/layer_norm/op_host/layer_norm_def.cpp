LayerNorm::LayerNorm()
{
    this->Input("x").DataType({ge::DT_FLOAT16, ge::DT_FLOAT, ge::DT_BF16});
    this->AICore().AddConfig("ascend910b");
    this->AICore().AddConfig("ascend950");
}
OP_ADD(LayerNorm);
