# frozen_string_literal: true

module ApplicationCable
  # Lets in whoever has been given a name by the page.
  class Connection < ActionCable::Connection::Base
    identified_by :name

    def connect
      self.name = cookies.signed[:name] || reject_unauthorized_connection
    end
  end
end
