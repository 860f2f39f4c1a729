# %% 数据
import nets
import records

records.write("train.tfrecord")
data = records.load("train.tfrecord")

# %% 模型
model = nets.Reader()
model.compile("adam", "sparse_categorical_crossentropy")

# %% 训练
log = model.fit(data, epochs=2, verbose=0)
