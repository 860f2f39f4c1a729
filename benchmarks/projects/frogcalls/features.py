import tensorflow as tf

import config


def log_mel(wave):
    """(samples,) -> (frames, mels)"""
    stft = tf.signal.stft(wave, config.FRAME_LENGTH, config.FRAME_STEP)
    power = tf.abs(stft) ** 2
    mel_matrix = tf.signal.linear_to_mel_weight_matrix(
        num_mel_bins=config.N_MELS,
        num_spectrogram_bins=config.FRAME_LENGTH // 2 + 1,
        sample_rate=config.SAMPLE_RATE,
        lower_edge_hertz=80.0,
        upper_edge_hertz=1900.0,
    )
    mel = tf.matmul(power, mel_matrix)
    return tf.math.log(mel + 1e-6)


def augment(wave, label):
    # 随机增益
    gain = tf.random.uniform([], 0.7, 1.3)
    wave = wave * gain
    return wave, label


def prepare(ds, training=False):
    if training:
        ds = ds.shuffle(32).map(augment)
    ds = ds.map(lambda wave, label: (log_mel(wave), label))
    ds = ds.batch(config.BATCH_SIZE)
    return ds
