# 水表读数识别 参数
CHARS = "0123456789"
IMG_H = 16
IMG_W = 48
MAX_LEN = 4
NUM_CLASSES = len(CHARS) + 1  # 最后一类是 CTC blank

BATCH_SIZE = 8
EPOCHS = 2
LR = 2e-3

DATA_DIR = "data"
WEIGHTS = "data/crnn.weights.h5"
