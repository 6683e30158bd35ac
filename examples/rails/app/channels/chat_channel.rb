# frozen_string_literal: true

# One room, with an action that is slow on purpose.
class ChatChannel < ActionCable::Channel::Base
  def subscribed = stream_from('room')

  def speak(data)
    ActionCable.server.broadcast('room', { name:, text: data['text'].to_s })
  end

  def search(data)
    sleep 0.5 # As a slow query would.
    transmit({ asked_at: data['asked_at'] })
  end
end
